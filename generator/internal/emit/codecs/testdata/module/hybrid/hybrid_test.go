package hybrid

import (
	"testing"

	"example.com/scratch/internal/differential"
)

// TestHybrid runs with and without the build tag protoopaque.
func TestHybrid(t *testing.T) {
	differential.Run[*Kinds](t, 200)
	differential.Run[*Legacy](t, 200)
	differential.Run[*Edition](t, 200)
	if !Dispatched["Kinds"] || !Dispatched["Legacy"] || !Dispatched["Edition"] {
		t.Errorf("generated code read only %v", Dispatched)
	}
}
