package generator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/asyncapi"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/jsonschema"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/markdown"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Description says how to describe a schema to those who do not use the Go code.
type Description struct {
	// Format is asyncapi, jsonschema or markdown.
	Format string
	// Title defaults to one that names the protobuf packages, and APIVersion to 1.0.0.
	Title, APIVersion string
	// Protocol is the one whose headers AsyncAPI describes: http, which is the default, nats or kafka.
	Protocol string
}

// Document returns one document for all events.
func (d Description) Document(schema *Schema) ([]byte, error) {
	title := cmp.Or(d.Title, defaultTitle(schema.model))
	switch d.Format {
	case "asyncapi":
		return asyncapi.Document(schema.model, asyncapi.Options{
			Title: title, Version: cmp.Or(d.APIVersion, "1.0.0"), Protocol: cmp.Or(d.Protocol, "http"),
		})
	case "jsonschema":
		return jsonschema.Document(schema.model, title)
	case "markdown":
		return markdown.Document(schema.model, title), nil
	}
	return nil, fmt.Errorf("cannot describe as %q; use asyncapi, jsonschema or markdown", d.Format)
}

// Files returns the contents of files by name: the one document, or for JSON Schema one for each event.
func (d Description) Files(schema *Schema) (map[string]string, error) {
	if d.Format == "jsonschema" {
		return jsonschema.Files(schema.model)
	}
	document, err := d.Document(schema)
	if d.Format == "asyncapi" {
		return map[string]string{"asyncapi.json": string(document)}, err
	}
	return map[string]string{"events.md": string(document)}, err
}

func defaultTitle(schema *model.Schema) string {
	const maxListed = 3
	var packages []string
	for _, file := range schema.Files {
		if name := string(file.Desc.Package()); file.Generate && name != "" && !slices.Contains(packages, name) {
			packages = append(packages, name)
		}
	}
	if len(packages) == 0 || len(packages) > maxListed {
		return "Events"
	}
	return "Events of " + strings.Join(packages, ", ")
}

// asksForDescription reports whether the request is for documents in place of Go code.
func asksForDescription(request *pluginpb.CodeGeneratorRequest) bool {
	return strings.Contains(","+request.GetParameter(), ",describe=")
}

func describe(request *pluginpb.CodeGeneratorRequest) (*pluginpb.CodeGeneratorResponse, error) {
	var formats []string
	var description Description
	for parameter := range strings.SplitSeq(request.GetParameter(), ",") {
		switch name, value, _ := strings.Cut(parameter, "="); {
		case name == "describe":
			formats = append(formats, value)
		case name == "title":
			description.Title = value
		case name == "api_version":
			description.APIVersion = value
		case name == "protocol":
			description.Protocol = value
		case name == "", name == "paths", name == "module", strings.HasPrefix(name, "M"): // Build tools add these to every plugin.
		default:
			return nil, fmt.Errorf("unknown parameter %q beside describe; use title, api_version or protocol", name)
		}
	}
	schema, err := model.Load(request)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, format := range formats {
		description.Format = format
		described, err := description.Files(&Schema{model: schema})
		if err != nil {
			return nil, err
		}
		if len(schema.Events()) > 0 {
			maps.Copy(files, described)
		}
	}
	response := &pluginpb.CodeGeneratorResponse{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := &pluginpb.CodeGeneratorResponse_File{Name: proto.String(name), Content: proto.String(files[name])}
		response.File = append(response.File, file)
	}
	return response, nil
}
