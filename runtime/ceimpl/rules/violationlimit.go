package rules

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A violation takes about 700 bytes, and more for each step of its field path. Any value can
// break a rule, so a sender could make the list of all violations take gigabytes. The size of
// that list is therefore estimated first, in units of one step of a path.
const (
	// topLevelCost is the estimate for a value at the top of a payload. Each level of nesting adds one.
	topLevelCost = 4
	// maxCost is reached by 50,000 values at the top, or by a chain a few hundred messages deep.
	maxCost = 50_000 * topLevelCost
	// smallPayloadBytes is a size up to which a payload cannot reach maxCost.
	smallPayloadBytes = 2 << 10
)

// canListAllViolations reports whether there is room for every violation that payload could have.
func canListAllViolations(payload proto.Message) bool {
	return proto.Size(payload) <= smallPayloadBytes || remainingBudget(maxCost, payload.ProtoReflect(), topLevelCost) >= 0
}

// remainingBudget subtracts cost from budget for each value in m, and more for
// nested values. It stops early once the result is negative.
func remainingBudget(budget int, m protoreflect.Message, cost int) int {
	budget -= cost * m.Descriptor().Fields().Len()
	for field, value := range m.Range {
		switch {
		case budget < 0:
			return budget
		case field.IsMap():
			budget -= cost * value.Map().Len()
			if field.MapValue().Message() != nil {
				value.Map().Range(func(_ protoreflect.MapKey, entry protoreflect.Value) bool {
					budget = remainingBudget(budget, entry.Message(), cost+1)
					return budget >= 0
				})
			}
		case field.IsList():
			list := value.List()
			budget -= cost * list.Len()
			for i := 0; field.Message() != nil && i < list.Len() && budget >= 0; i++ {
				budget = remainingBudget(budget, list.Get(i).Message(), cost+1)
			}
		case field.Message() != nil:
			budget = remainingBudget(budget, value.Message(), cost+1)
		}
	}
	return budget
}
