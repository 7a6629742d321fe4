package runtime

import "fmt"

// Selector picks out, among the events of one type, those in which an attribute
// has a given value. It is for producers such as Debezium and Dapr, which give
// every table or topic the same type. The zero Selector matches every event.
type Selector struct {
	// Attribute is the name of an extension, or "source", "subject" or "dataschema".
	Attribute string
	// Equals is the exact text of the attribute's value.
	Equals string
}

// Matches reports whether the selected attribute has the wanted value in a.
func (s Selector) Matches(a *Attributes) bool {
	return s == Selector{} || a.text(s.Attribute) == s.Equals
}

// String describes the selector for people to read.
func (s Selector) String() string { return fmt.Sprintf("%s %.200q", s.Attribute, s.Equals) }

// text returns the value of an attribute that a selector can name, or "" if it is unset.
func (a *Attributes) text(name string) string {
	switch name {
	case "source":
		return a.Source
	case "subject":
		return a.Subject
	case "dataschema":
		return a.DataSchema
	}
	value, _ := a.Extensions.Get(name)
	return value.String()
}
