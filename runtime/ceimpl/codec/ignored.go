package codec

// maxIgnored bounds the work of listing fields in a payload that is nothing but unknown ones.
const maxIgnored = 1000

// Ignored collects the fields of a payload that the schema does not have.
type Ignored struct {
	// Paths has the first place where each message type has each such field, as in
	// items[2].colour. A binary field has no name, so its number stands in: items[2].15.
	Paths []string

	listed map[ignoredField]bool
}

type ignoredField struct {
	owner *messageType
	name  string
}

// add lists a field, unless it is listed already. It calls path only for a new field.
func (i *Ignored) add(owner *messageType, name string, path func() string) {
	key := ignoredField{owner, name}
	if i.listed[key] || len(i.Paths) == maxIgnored {
		return
	}
	if i.listed == nil {
		i.listed = map[ignoredField]bool{}
	}
	i.listed[key] = true
	i.Paths = append(i.Paths, path())
}
