package event

import (
	"strings"

	"github.com/tidwall/gjson"
)

// stampsOnce reports whether the SDK with that context.library.name leaves sentAt as it is while a
// batch waits, in a file or between retries. The others stamp it at each attempt.
func stampsOnce(library string) bool {
	switch library {
	case "analytics-go", "analytics-java", "analytics-php", "analytics-kotlin", "analytics-swift", "Analytics-CSharp":
		return true
	}
	return false
}

// runsOnServers is for the SDKs that never run on a phone. Kotlin's, Swift's and C#'s run on both.
func runsOnServers(library string) bool {
	switch library {
	case "analytics-go", "analytics-java", "analytics-php", "analytics-python", "analytics-ruby", "analytics-node", "@segment/analytics-node":
		return true
	}
	return false
}

// sentByPhone reports whether the request's address is that of the device in the event's context.
// It is not if a server's SDK speaks for the device, or if the event has been received once already.
func sentByPhone(o *outline, device, library []byte) bool {
	if device == nil || o.get(fieldReceivedAt).kind() != 0 {
		return false
	}
	switch strings.ToLower(gjson.GetBytes(device, "type").Str) {
	case "android", "ios", "ipados", "watchos", "tvos", "visionos":
		return !runsOnServers(gjson.GetBytes(library, "name").Str)
	}
	return false
}
