package codec

import "bytes"

// looseField is a field that was read under a key such as "VaultName", which matches it
// only when case and separators are ignored. If the object turns out to have the field's
// exact name too, the loose key is an unknown field after all, and errors in its value do
// not count. So they are kept here until the object ends.
//
// Looking ahead for the exact name instead would take quadratic time on nested objects.
type looseField struct {
	index int
	// name is the first such key, and offset is where it ends.
	name      []byte
	offset    int
	setsOneof bool
	err, lost *fault
}

func (o *object) findLoose(index int) *looseField {
	for i := range o.loose {
		if o.loose[i].index == index {
			return &o.loose[i]
		}
	}
	return nil
}

// readLooseField reads the value of the current field, whose key was name.
func (d *Decoder) readLooseField(o *object, seen seenFields, name []byte) {
	loose := o.findLoose(d.index)
	if d.err != nil || loose != nil && loose.err != nil {
		d.value()
		return
	}
	depth, lostBefore := d.tokens.StackDepth(), d.lost
	if loose != nil {
		d.secondSpelling(o)
	} else {
		seen[d.index] = looseNameBit
		o.loose = append(o.loose, looseField{index: d.index, offset: d.offset()})
		loose = &o.loose[len(o.loose)-1]
		if d.options.Ignored != nil {
			loose.name = bytes.Clone(name)
		}
		if !d.absent() && d.claimOneof(o.t, seen) {
			loose.setsOneof = d.field().oneof >= 0
			d.readField(o.t, o.m)
		}
	}
	if d.lost != lostBefore {
		loose.lost, d.lost = d.lost, lostBefore
	}
	if d.err != nil && d.allows(0, d.offset()) {
		loose.err, d.err = d.err, nil
		d.skipToDepth(depth)
	}
}

// dropLooseField undoes readLooseField for the current field, whose exact name has come.
func (d *Decoder) dropLooseField(o *object, seen seenFields) {
	f, loose := d.field(), o.findLoose(d.index)
	o.m.ProtoReflect().Clear(f.descriptor)
	seen[d.index] = 0
	if loose.setsOneof {
		*seen.oneof(o.t, f) = 0
	}
	d.ignore(loose.name, loose.offset)
	*loose = looseField{index: -1}
}

// acceptLooseFields reports the faults that have waited for the end of the object.
func (d *Decoder) acceptLooseFields(o *object) {
	for _, loose := range o.loose {
		d.err, d.lost = earlier(d.err, loose.err), earlier(d.lost, loose.lost)
	}
}

func earlier(a, b *fault) *fault {
	if a == nil || b != nil && b.offset < a.offset {
		return b
	}
	return a
}
