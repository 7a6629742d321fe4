// Package lenient holds what receivers accept beyond the CloudEvents
// specification, and the corrections that make such an event fit to send on.
//
// A receiver cannot fix the producer that calls it, and a refusal loses the
// event. So an envelope is refused only if it cannot be parsed, or if its id,
// source, type or version is missing or ambiguous. Nothing is guessed: a value
// that cannot be read is kept as text, in an extension whose name starts with "raw".
//
// The strict readers run first, and use this package for what they cannot read:
//
//   - message.go finds the event among unusual headers and in unusual bodies.
//   - attributes.go and time.go rewrite unusual attributes as usual ones.
//   - correct.go turns what is still invalid into something that strict receivers accept.
//
// The tolerance for payloads is in package ceimpl, which knows their schema.
package lenient
