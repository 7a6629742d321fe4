package markdown

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Mermaid refuses a diagram with more than 500 edges or 50,000 characters, and one is unreadable well before that.
const maxDiagramEdges, maxDiagramSize = 200, 40_000

// services draws who receives what, and then describes each service.
func (c *catalogue) services(schema *model.Schema) {
	if !c.hasServices {
		return
	}
	c.block("## Services")
	overview, fits := flow(schema.Events(), schema.Services())
	if fits {
		c.block("Events flow from their source to the services that receive them.")
		c.block("%s", overview)
	}
	for _, service := range schema.Services() {
		c.heading(3, string(service.Desc.FullName()), escape(string(service.Desc.FullName())))
		c.block("%s", deprecation(service.Desc))
		c.prose(model.Prose(service.Comments))
		var rows [][]string
		var events []*model.Event
		for _, handler := range service.Handlers {
			events = append(events, handler.Event)
			rows = append(rows, []string{
				eventLink(handler.Event), code(string(handler.Desc.Name())),
				sentences(deprecation(handler.Desc), escape(model.Prose(handler.Comments))),
			})
		}
		if len(rows) == 0 {
			c.block("It receives no events.")
			continue
		}
		if own, ownFits := flow(events, []*model.Service{service}); ownFits && !fits {
			c.block("%s", own)
		}
		c.table([]string{"Receives", "Method", "Description"}, rows)
	}
}

// receivers returns links to the services that receive an event.
func receivers(event *model.Event) string {
	if len(event.Receivers) == 0 {
		return "no service of this schema"
	}
	links := make([]string, len(event.Receivers))
	for i, service := range event.Receivers {
		links[i] = link(escape(string(service.Desc.FullName())), service.Desc)
	}
	return strings.Join(links, ", ")
}

// flow returns a Mermaid diagram from sources through events to services, and whether it is small enough to show.
func flow(events []*model.Event, services []*model.Service) (diagram string, fits bool) {
	var nodes, edges []string
	sourceIDs, eventIDs := map[string]string{}, map[*model.Event]string{}
	for i, event := range events {
		eventIDs[event] = fmt.Sprint("event", i)
		name, eventType := mermaidLabel(string(event.Message.Desc.Name())), mermaidLabel(event.Label())
		nodes = append(nodes, fmt.Sprintf(`%s(["%s<br>%s"])`, eventIDs[event], name, eventType))
		if event.Source.IsZero() {
			continue
		}
		source := event.Source.Text
		if sourceIDs[source] == "" {
			sourceIDs[source] = fmt.Sprint("source", len(sourceIDs))
			nodes = append(nodes, fmt.Sprintf(`%s[/"%s"/]`, sourceIDs[source], mermaidLabel(source)))
		}
		edges = append(edges, sourceIDs[source]+" --> "+eventIDs[event])
	}
	for i, service := range services {
		id := fmt.Sprint("service", i)
		nodes = append(nodes, fmt.Sprintf(`%s["%s"]`, id, mermaidLabel(string(service.Desc.FullName()))))
		for _, handler := range service.Handlers {
			edges = append(edges, eventIDs[handler.Event]+" --> "+id)
		}
	}
	diagram = "```mermaid\nflowchart LR\n  " + strings.Join(append(nodes, edges...), "\n  ") + "\n```"
	return diagram, len(edges) <= maxDiagramEdges && len(diagram) <= maxDiagramSize
}

var mermaidMarkup = regexp.MustCompile(`[^\pL\pN ./_{}()=-]`)

// mermaidLabel escapes the characters that could end a label or be markup in one, as Mermaid's entity codes.
func mermaidLabel(words string) string {
	return mermaidMarkup.ReplaceAllStringFunc(words, func(character string) string { return fmt.Sprintf("#%d;", []rune(character)[0]) })
}
