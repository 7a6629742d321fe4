package benchpb

// The generated codecs and validators, so that they can be timed without the envelope.
var (
	TicketSpec    = specOfTicketEvent
	TelemetrySpec = specOfTelemetryEvent
	RolloutSpec   = specOfRolloutEvent
)
