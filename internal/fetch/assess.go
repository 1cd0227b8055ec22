package fetch

import (
	"fmt"

	"hotpath/internal/platform/health"
)

// Assess judges the stores.
func (s *Service) Assess(a *health.Assessment) {
	for _, store := range s.State().Stores {
		assessStore(a, &store)
	}
}

func assessStore(a *health.Assessment, s *StoreState) {
	name := s.Name
	// A copy that stands in for the store is a 200 for the caller, and a failed read all the same.
	failed := a.Share("errors "+name, s.Keys.Error+s.Stale-s.StaleWhileRevalidate, s.Keys.Total-s.Keys.Invalid)
	switch {
	case s.Down:
		a.Fail("FetchErrors", name, "The store “%s” is down: %s", name, s.LastError)
	case failed.Over(health.TooMany):
		a.Proportion("FetchErrors", name, failed, health.TooMany,
			fmt.Sprintf("%v keys from the store “%s” ended in an error or a stale copy in %s. %s", failed, name, failed.Period, s.LastError))
	case s.LastError != "" && a.Age(s.LastErrorAt) < health.Window:
		a.Note("FetchErrors", name, "A read of the store “%s” failed %v ago: %s", name, a.Age(s.LastErrorAt), s.LastError)
	case s.Health == HealthUnknown:
		a.Note("StoreUntried", name, "No read has shown yet whether the store “%s” works. `hotpath check --connect` tries it.", name)
	}

	missed := a.Share("deadlines "+name, s.DeadlinesMissed, s.Batches)
	a.Proportion("FetchDeadlinesMissed", name, missed, health.TooMany,
		fmt.Sprintf("%v batches from the store “%s” missed their deadline in %s.", missed, name, missed.Period))

	refused := a.Share("refused "+name, s.Refused, s.Refused+s.Batches+s.Streams)
	a.Proportion("FetchOverloaded", name, refused, 0,
		fmt.Sprintf("%v batches for the store “%s” were refused for lack of capacity in %s.", refused, name, refused.Period))

	if s.Channel != nil && !s.Channel.Listening {
		a.Warn("FetchChannelDown", name, "Other nodes' purges of the store “%s” do not arrive, as its channel cannot be heard: %s", name, s.Channel.Message)
	}
	if s.HedgingPaused {
		a.Warn("FetchOverloaded", name, "The store “%s” has asked for fewer requests, so slow reads are not being hedged.", name)
	}
}
