package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/console"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/endpoint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

type migrateCommand struct {
	URL        string           `arg:"" optional:"" help:"The database, as in postgres://localhost/shop."`
	Print      bool             `help:"Print the SQL for an empty database, and do not connect."`
	Connection endpoint.Options `embed:"" group:"Connection"`
}

func (*migrateCommand) Help() string {
	return `It changes nothing if the tables are up to date, and is safe while services run.

Examples:

    cectl migrate postgres://localhost/shop
    cectl migrate --print > cloudevents.sql`
}

func (c *migrateCommand) Validate() error {
	if c.Print && c.URL == "" {
		return nil
	}
	_, err := checkURL(c.URL, c.Connection, []endpoint.Transport{endpoint.Postgres})
	return err
}

func (c *migrateCommand) Run(ctx context.Context, s *session) error {
	if c.Print {
		return printMigrations(s)
	}
	t := &target{URL: c.URL, Connection: c.Connection}
	database, err := open[*endpoint.Database](ctx, s, t)
	if err != nil {
		return err
	}
	defer database.Close()
	if err := cepg.Migrate(ctx, database.DB); err != nil {
		return err
	}
	s.Note("The cloudevents schema in %s is up to date.", t.name())
	return nil
}

func printMigrations(s *session) error {
	names, err := fs.Glob(cepg.Migrations, "*.sql")
	if err != nil {
		return err
	}
	for _, name := range names {
		script, err := fs.ReadFile(cepg.Migrations, name)
		if err != nil {
			return err
		}
		s.Verbatim(fmt.Appendf(nil, "-- %s\n%s\n", name, script))
	}
	return nil
}

type deleteConsumerCommand struct {
	target
	Consumer string `short:"c" required:"" placeholder:"NAME" help:"The group to delete."`
	Yes      bool   `short:"y" help:"Do not ask first. Without a terminal, this is required."`
}

func (*deleteConsumerCommand) Help() string {
	return `PostgreSQL keeps every event that some group has not finished, so an abandoned group makes the tables grow. This deletes the group's position and its dead letters. It refuses while a process is at work for the group.

Example:

    cectl delete-consumer postgres://localhost/shop --topic orders --consumer old-billing`
}

func (c *deleteConsumerCommand) Validate() error {
	if err := c.check(endpoint.Postgres); err != nil {
		return err
	}
	return checkConfirmable(c.Yes)
}

func (c *deleteConsumerCommand) Run(ctx context.Context, s *session) error {
	database, err := open[*endpoint.Database](ctx, s, &c.target)
	if err != nil {
		return err
	}
	defer database.Close()
	status, err := statusOf(ctx, database, &c.target, c.Consumer)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("the consumer %q of %q, with its backlog of %s and %s",
		c.Consumer, c.Topic, console.Count(status.Backlog, "event"), console.Count(status.DeadLetters, "dead letter"))
	if !c.Yes {
		if err := s.Confirm(ctx, "Delete "+what+"?"); err != nil {
			return err
		}
	}
	if err := cepg.DeleteConsumer(ctx, database.DB, c.Topic, c.Consumer); err != nil {
		return err
	}
	s.Note("Deleted %s.", what)
	return nil
}

// checkConfirmable refuses a command that deletes, if it has no --yes and nobody can be asked.
func checkConfirmable(yes bool) error {
	if !yes && !console.CanAsk() {
		return errors.New("this cannot be undone, and there is no terminal to ask on; add --yes")
	}
	return nil
}
