package model

// checkIdentities finds events that receivers could not tell apart. It looks at
// imported files too, but blames only the files being generated.
func checkIdentities(files []*File) Problems {
	type claim struct {
		event     *Event
		generated bool
	}
	type identity struct{ source, id string }
	var problems Problems
	types := map[string][]claim{}
	identities := map[identity]claim{}
	for _, file := range files {
		for _, event := range file.Events {
			for _, name := range event.Types() {
				for _, first := range types[name] {
					advice := whyIndistinct(first.event, event)
					if name == "" || advice == "" {
						continue
					}
					if first.event == event && file.Generate {
						problems.add(event.Position, "%q is listed twice as the type or an alias of %s; remove the alias", name, event.Message.Desc.Name())
					} else if file.Generate || first.generated {
						problems.add(event.Position, "duplicate type %q: %s (%v) already uses it; %s",
							name, first.event.Message.Desc.FullName(), first.event.Position, advice)
					}
					break
				}
				types[name] = append(types[name], claim{event, file.Generate})
			}
			if event.ID.IsZero() || event.Source.IsZero() {
				continue
			}
			key := identity{event.Source.canonical(), event.ID.canonical()}
			if first, taken := identities[key]; !taken {
				identities[key] = claim{event, file.Generate}
			} else if file.Generate || first.generated {
				problems.add(event.Position, "id %q under source %q is also that of %s (%v), so receivers would take the two for duplicates; add a word of its own to one id",
					key.id, key.source, first.event.Message.Desc.FullName(), first.event.Position)
			}
		}
	}
	return problems
}
