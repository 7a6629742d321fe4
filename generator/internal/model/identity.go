package model

// checkIdentities finds events that receivers could not tell apart. It looks at imported
// files too, but reports a conflict only if one of the two events is in a requested file.
func checkIdentities(files []*File) Problems {
	var events []*Event
	for _, file := range files {
		events = append(events, file.Events...)
	}
	return append(checkDuplicateTypes(events), checkDuplicateIDs(events)...)
}

// checkDuplicateTypes finds a type or alias that two events share, unless selectors tell them apart.
func checkDuplicateTypes(events []*Event) Problems {
	var problems Problems
	byType := map[string][]*Event{}
	for _, event := range events {
		for _, name := range event.Types() {
			for _, first := range byType[name] {
				advice := adviceToTellApart(first, event)
				if name == "" || advice == "" {
					continue
				}
				if first == event && !event.Imported {
					problems.add(event.Position, "%q is listed twice as the type or an alias of %s; remove the alias",
						name, event.Message.Desc.Name())
				} else if !event.Imported || !first.Imported {
					problems.add(event.Position, "duplicate type %q: %s (%v) already uses it; %s",
						name, first.Message.Desc.FullName(), first.Position, advice)
				}
				break
			}
			byType[name] = append(byType[name], event)
		}
	}
	return problems
}

// checkDuplicateIDs finds events with the same templates for source and id. Together, those two attributes identify an event.
func checkDuplicateIDs(events []*Event) Problems {
	type identity struct{ source, id string }
	var problems Problems
	byIdentity := map[identity]*Event{}
	for _, event := range events {
		if event.ID.IsZero() || event.Source.IsZero() {
			continue
		}
		key := identity{event.Source.canonical(), event.ID.canonical()}
		if first := byIdentity[key]; first == nil {
			byIdentity[key] = event
		} else if !event.Imported || !first.Imported {
			problems.add(event.Position, "id %q under source %q is also that of %s (%v), so receivers would take the two for duplicates; "+
				"add constant text to one id, such as the name of its event",
				key.id, key.source, first.Message.Desc.FullName(), first.Position)
		}
	}
	return problems
}
