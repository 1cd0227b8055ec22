package reference

import (
	"fmt"

	"github.com/goccy/go-yaml"
)

// Alerts lists Prometheus rules, each of which must say when it fires and what to do.
func Alerts(rules string) (string, error) {
	var file struct {
		Groups []struct {
			Name  string
			Rules []struct {
				Alert       string
				Labels      struct{ Severity string }
				Annotations struct{ Description, Action string }
			}
		}
	}
	if err := yaml.Unmarshal([]byte(rules), &file); err != nil {
		return "", err
	}
	p := newPage("Alerts", "These are the rules in [alerts.yaml](../../deploy/monitoring/alerts.yaml). An alert about a sink, source, store, "+
		"document or route names it in a label of that name, and in `subject`.")
	for _, group := range file.Groups {
		p.heading(2, group.Name)
		p.table("Alert", "Severity", "Fires when", "What to do")
		for _, rule := range group.Rules {
			if rule.Annotations.Description == "" || rule.Annotations.Action == "" {
				return "", fmt.Errorf("the alert %s needs the annotations description and action", rule.Alert)
			}
			p.row(code(rule.Alert), rule.Labels.Severity, rule.Annotations.Description, rule.Annotations.Action)
		}
	}
	return p.String(), nil
}
