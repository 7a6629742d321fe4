package bench_test

import (
	"fmt"
	"testing"
	"time"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/bench/celpb"
)

// BenchmarkValidateCEL times payloads whose rules are all CEL: translated to Go, or left to protovalidate.
func BenchmarkValidateCEL(b *testing.B) {
	for _, items := range []int{3, 500} {
		invoice := &celpb.Invoice{Currency: "USD", IssuedAt: timestamppb.Now(), DueAt: timestamppb.New(time.Now().Add(time.Hour))}
		index := &celpb.Index{}
		for i := range items {
			line := &celpb.Invoice_Line{Sku: fmt.Sprint("SKU-", i), Quantity: 3, UnitCents: int64(i), TotalCents: int64(3 * i)}
			invoice.Lines = append(invoice.Lines, line)
			index.Entries = append(index.Entries, &celpb.Index_Entry{Term: fmt.Sprint("term ", i), Path: fmt.Sprint("/pages/", i)})
		}
		name := fmt.Sprintf("translated-%d-items", items)
		measure(b, name, "ours", func() error { return celpb.InvoiceValidator.Validate(invoice) })
		measure(b, name, "protovalidate", func() error { return protovalidate.Validate(invoice) })
		name = fmt.Sprintf("untranslated-%d-items", items)
		measure(b, name, "ours", func() error { return celpb.IndexValidator.Validate(index) })
		measure(b, name, "protovalidate", func() error { return protovalidate.Validate(index) })
	}
}
