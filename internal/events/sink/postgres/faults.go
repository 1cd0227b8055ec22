package postgres

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/warehouse"
)

// The SQLSTATE codes that the sink acts on.
const (
	sequenceExhausted     = "2200H"
	uniqueViolation       = "23505"
	readOnlyTransaction   = "25006"
	idleInTransaction     = "25P03"
	insufficientPrivilege = "42501"
	undefinedObject       = "42704"
	undefinedTable        = "42P01"
	outOfMemory           = "53200"
	lockNotAvailable      = "55P03"
	queryCanceled         = "57014"
)

// exhaustedIn has the server's source files that report running out of transaction ids, multixacts, a
// table's blocks or its partitions. Their SQLSTATE is that of a row at fault, and their text is translated.
var exhaustedIn = []string{"varsup.c", "multixact.c", "md.c", "execPartition.c"}

// codeOf is the SQLSTATE of an error, or "" if it is not the server's.
func codeOf(err error) string {
	if serverErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return serverErr.Code
	}
	return ""
}

// isOfClass goes by the first two characters of a SQLSTATE. It is false for what the database has run out
// of, which stops everything until somebody mends it.
func isOfClass(err error, classes ...string) bool {
	serverErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || serverErr.Code == sequenceExhausted || slices.Contains(exhaustedIn, serverErr.File) {
		return false
	}
	return len(serverErr.Code) > 2 && slices.Contains(classes, serverErr.Code[:2])
}

// isRowFault reports whether an error is a data exception, a constraint's violation or a limit that
// a row has broken.
func isRowFault(err error) bool { return isOfClass(err, "22", "23", "54") }

// isRefusedChange reports whether a CREATE or ALTER has failed for what it asked: a name that cannot be had,
// a limit, something unsupported, or an event trigger's veto. A missing right is for the operator to mend,
// and a table that was dropped just now is made again.
func isRefusedChange(err error) bool {
	code := codeOf(err)
	return isOfClass(err, "0A", "22", "42", "54", "P0") && code != insufficientPrivilege && code != undefinedTable
}

// causeOf tells the sender what to do about a group that has failed.
func causeOf(err error) sink.Cause {
	if _, refused := errors.AsType[*warehouse.RowError](err); refused {
		return sink.Invalid
	}
	// A slow trigger makes a statement time out, which a wait for a lock does not. And a transaction that
	// locks thousands of tables can outgrow the server's table of locks. On a node that is short of
	// CPU, merging profiles can take longer than a transaction may be idle.
	if slices.Contains([]string{queryCanceled, outOfMemory, idleInTransaction}, codeOf(err)) || errors.Is(err, warehouse.ErrTooManyRows) {
		return sink.TooCostly
	}
	return sink.Outage
}
