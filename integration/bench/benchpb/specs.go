package benchpb

// The generated specs, so that their validators can be timed without the envelope.
var (
	TicketSpec    = specOfTicketEvent
	TelemetrySpec = specOfTelemetryEvent
	RolloutSpec   = specOfRolloutEvent
)
