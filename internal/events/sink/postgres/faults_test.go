package postgres

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/sink"
)

func TestOnlyARowsOwnFaultSetsItAside(t *testing.T) {
	for name, c := range map[string]struct {
		code, file string
		want       bool
	}{
		"a check constraint":        {"23514", "execMain.c", true},
		"an index entry too large":  {"54000", "nbtutils.c", true},
		"transaction id wraparound": {"54000", "varsup.c", false},
		"multixact wraparound":      {"54000", "multixact.c", false},
		"a table at its full size":  {"54000", "md.c", false},
		"a sequence at its end":     {"2200H", "sequence.c", false},
		"a full disk":               {"53100", "md.c", false},
	} {
		err := fmt.Errorf("cannot load: %w", &pgconn.PgError{Code: c.code, File: c.file})
		assert.Equal(t, c.want, isRowFault(err), name)
	}
}

func TestAGroupIsHalvedOnlyForWhatItCosts(t *testing.T) {
	for code, want := range map[string]sink.Cause{
		queryCanceled: sink.TooCostly, outOfMemory: sink.TooCostly, idleInTransaction: sink.TooCostly,
		lockNotAvailable: sink.Outage, readOnlyTransaction: sink.Outage,
	} {
		assert.Equal(t, want, causeOf(fmt.Errorf("cannot load: %w", &pgconn.PgError{Code: code})), code)
	}
}

func TestAChangeIsRefusedOnlyForWhatItAsks(t *testing.T) {
	for name, c := range map[string]struct {
		code, file string
		want       bool
	}{
		"no name is left for the array type": {"42710", "pg_type.c", true},
		"too many columns":                   {"54011", "tablecmds.c", true},
		"an event trigger's veto":            {"P0001", "pl_exec.c", true},
		"a missing right":                    {"42501", "aclchk.c", false},
		"a table that was just dropped":      {"42P01", "namespace.c", false},
		"a standby":                          {"25006", "utility.c", false},
		"transaction id wraparound":          {"54000", "varsup.c", false},
		"a full disk":                        {"53100", "md.c", false},
	} {
		assert.Equal(t, c.want, isRefusedChange(&pgconn.PgError{Code: c.code, File: c.file}), name)
	}
}
