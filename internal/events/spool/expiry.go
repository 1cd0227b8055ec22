package spool

import "time"

// GoneBy is when retention has removed a record that was stored at t, if the log is open then and
// every cursor has passed it.
func (c *Config) GoneBy(t time.Time) time.Time { return t.Add(c.segmentAge() + c.RetainAge) }
