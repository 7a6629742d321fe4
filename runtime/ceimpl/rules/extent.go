package rules

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A violation takes about 700 bytes, and more for each step of its path. Any value
// can break a rule, so a sender could make a list of them all take gigabytes.
const (
	// valueCost is what one value costs, in steps of a path.
	valueCost = 4
	// mostCost is reached by 50,000 values at the top, or by a chain a few hundred messages deep.
	mostCost = 50_000 * valueCost
	// smallBytes is a size at which a payload need not be looked at.
	smallBytes = 2 << 10
)

// canListViolations reports whether there is room for every violation that payload could have.
func canListViolations(payload proto.Message) bool {
	return proto.Size(payload) <= smallBytes || spend(mostCost, payload.ProtoReflect(), valueCost) >= 0
}

// spend takes cost from budget for each value in m, and more for deeper ones. It stops once that is negative.
func spend(budget int, m protoreflect.Message, cost int) int {
	budget -= cost * m.Descriptor().Fields().Len()
	for field, value := range m.Range {
		switch {
		case budget < 0:
			return budget
		case field.IsMap():
			if budget -= cost * value.Map().Len(); field.MapValue().Message() != nil {
				value.Map().Range(func(_ protoreflect.MapKey, entry protoreflect.Value) bool {
					budget = spend(budget, entry.Message(), cost+1)
					return budget >= 0
				})
			}
		case field.IsList():
			list := value.List()
			budget -= cost * list.Len()
			for i := 0; field.Message() != nil && i < list.Len() && budget >= 0; i++ {
				budget = spend(budget, list.Get(i).Message(), cost+1)
			}
		case field.Message() != nil:
			budget = spend(budget, value.Message(), cost+1)
		}
	}
	return budget
}
