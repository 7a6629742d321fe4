package breaking

import (
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Finding is one change that needs attention.
type Finding struct {
	// Position is in the new schema, unless InOld is true. That is the case when an event's message was removed.
	Position model.Position
	InOld    bool
	Rule     Rule
	Breaks   Side
	Message  string
	// Services are the full names of the schema's services that it breaks, in sorted order.
	Services []string
}

// IsBreaking is false for a notice: a change that is safe if deployed in the right order.
func (f Finding) IsBreaking() bool { return f.Rule != typeAliased }

// Side says which version's receivers refuse or misread the events of the other version.
type Side uint8

// New receivers read events from old senders, and those still in brokers. Old receivers read events from new senders.
const (
	NewReceivers Side = 1 << iota
	OldReceivers
	bothSides = NewReceivers | OldReceivers
)

// sides returns the Side that has those of the two for which the argument is true.
func sides(newReceivers, oldReceivers bool) Side {
	var side Side
	if newReceivers {
		side |= NewReceivers
	}
	if oldReceivers {
		side |= OldReceivers
	}
	return side
}

// Rule is a kind of finding. Its ID never changes, so scripts can rely on it. SafeWay says how to make the change safely.
type Rule struct{ ID, SafeWay string }

const (
	adviceNewType      = "publish the changed event under a new type, beside the old one"
	adviceReplaceField = "add a field with a new name and number, set both, " +
		"and when nothing reads the old one remove it and reserve its number and name"
)

var (
	eventRemoved    = Rule{"event-removed", "stop sending it, and keep it in the schema until no broker holds one"}
	typeChanged     = Rule{"event-type-changed", "list the old type under aliases, and upgrade receivers first"}
	typeAliased     = Rule{"event-type-aliased", "receivers go first: upgrade all of them before any sender"}
	aliasRemoved    = Rule{"event-alias-removed", "keep the alias until no sender writes it and no broker holds it"}
	selectorChanged = Rule{"event-selector-changed", "keep the selector, and add a second event for the new one"}
	templateChanged = Rule{"template-changed", "put the new value in a new optional extension, or " + adviceNewType}

	extensionRequired = Rule{"extension-required", "declare it optional, and have receivers cope with its absence"}
	extensionOptional = Rule{"extension-no-longer-required",
		"keep it required, or have senders go on setting it until every receiver is upgraded"}
	extensionRetyped = Rule{"extension-type-changed", "add an optional extension with a new name"}

	fieldRemoved       = Rule{"field-removed", "reserve both its number and its name, or keep it and mark it as deprecated"}
	fieldStillRequired = Rule{"required-field-removed", "keep the field and go on setting it, or " + adviceNewType}
	fieldAddedRequired = Rule{"required-field-added",
		"let the field be absent: make it optional and not required, or add ignore: IGNORE_IF_ZERO_VALUE"}
	fieldRenumbered     = Rule{"field-number-changed", "keep the number, or " + adviceReplaceField}
	fieldRenamed        = Rule{"field-json-name-changed", "keep the old JSON name, with json_name if the field has to be renamed"}
	fieldRetyped        = Rule{"field-type-changed", adviceReplaceField}
	fieldCardinality    = Rule{"field-cardinality-changed", adviceReplaceField}
	fieldOneofChanged   = Rule{"field-oneof-changed", "leave existing fields where they are, and put only new ones in a oneof"}
	fieldDefaultChanged = Rule{"field-default-changed", "keep the default, and have senders set the value"}
	nameMistaken        = Rule{"name-mistaken",
		`choose a name, or a json_name, that differs in more than case, "_", "-" and the enum's prefix`}
	reservedReused = Rule{"reserved-reused", "choose a number and a name that were never used"}

	enumValueRemoved = Rule{"enum-value-removed",
		"keep the value, marked as deprecated; where no rule refuses unknown values, reserving its number and name will do"}
	enumValueRenamed    = Rule{"enum-value-renamed", "keep the name; with allow_alias, a second name can follow it"}
	enumValueRenumbered = Rule{"enum-value-number-changed", "keep the number"}
	enumValueRefused    = Rule{"enum-value-added", "upgrade every receiver before any sender uses the value, or put it in a new field"}

	rulesTightened = Rule{"rules-tightened", "check it in senders' code until no old sender or stored event is left, or " + adviceNewType}
	rulesLoosened  = Rule{"rules-loosened", "upgrade every receiver before any sender uses the newly allowed values, or " + adviceNewType}
	rulesChanged   = Rule{"rules-changed", "keep the rules, or " + adviceNewType}
)

// ruleForSide is the kind of finding for a change of validation rules, by the side that it breaks.
var ruleForSide = map[Side]Rule{NewReceivers: rulesTightened, OldReceivers: rulesLoosened, bothSides: rulesChanged}
