package bench_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/bench/benchpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/bench/invoicepb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/bench/invoicepb/moneypb"
)

// jsonSubjects returns every subject, with those that the vtprotobuf stack has no code for.
func jsonSubjects(sizes ...int) []subject {
	return slices.Concat(subjects(sizes...), orders(sizes...), invoices(sizes...), nonLatinTickets(sizes...))
}

// invoices returns payloads whose fields are mostly in imported messages.
func invoices(sizes ...int) []subject {
	const bytesWithoutLines, bytesPerLine = 130, 145
	money := func(cents int) *moneypb.Money {
		return &moneypb.Money{CurrencyCode: "EUR", Units: int64(cents / 100), Nanos: int32(cents % 100 * 1e7)}
	}
	var all []subject
	for _, size := range sizes {
		invoice := &invoicepb.Invoice{
			Id:       "INV-20391",
			BilledTo: &moneypb.Address{RegionCode: "PT", PostalCode: "1100-148", Locality: "Lisboa", Lines: []string{"Rua Augusta 24"}},
		}
		for i := range max(1, (size-bytesWithoutLines)/bytesPerLine) {
			cents := 499 + i*13%9000
			invoice.Lines = append(invoice.Lines, &invoicepb.Invoice_Line{Sku: fmt.Sprintf("MUG-%06d", i*37), Price: money(cents), Tax: money(cents / 4)})
		}
		all = append(all, newSubject("imported-"+label(size), invoice, invoicepb.InvoiceEventType, invoicepb.NewInvoiceEvent, invoicepb.DecodeInvoiceEvent))
	}
	return all
}

// nonLatinTickets returns tickets whose comments are long, and in scripts that take two or three bytes a letter.
func nonLatinTickets(sizes ...int) []subject {
	const bytesWithoutComments, longestComment = 240, 5000
	sentences := []string{"請求書が二重に発行されました。至急ご確認ください。", "Счёт выставлен дважды, проверьте его. "}
	var all []subject
	for _, size := range sizes {
		ticket := benchpb.SampleTicket(small)
		ticket.Title = "請求書の二重発行について"
		for left := size - bytesWithoutComments; left > bytesWithoutComments; left -= longestComment {
			sentence := sentences[len(ticket.Comments)%len(sentences)]
			body := strings.Repeat(sentence, min(left, longestComment)/len(sentence))
			ticket.Comments = append(ticket.Comments, &benchpb.Ticket_Comment{Author: ticket.Requester, Body: body})
		}
		all = append(all, newSubject("nonlatin-"+label(size), ticket, benchpb.TicketEventType, benchpb.NewTicketEvent, benchpb.DecodeTicketEvent))
	}
	return all
}
