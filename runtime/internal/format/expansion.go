package format

// A decoded payload may take DecodeAllowance plus MaxExpansion times its encoded size
// in memory. The payload codec enforces that, and an HTTP receiver budgets by it.
const (
	DecodeAllowance = 32 << 20
	MaxExpansion    = 20
)
