package billing

// Each plugin has generated its own names for the one service.
var (
	_ BillingEventHandler
	_ = RegisterBillingEventHandler
	_ = RegisterBillingServer
	_ = NewInvoicesClient
)
