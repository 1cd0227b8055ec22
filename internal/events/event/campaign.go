package event

// CampaignParameters has each of a URL's parameters with its key in context.campaign, as Segment's SDK names them.
var CampaignParameters = []struct{ Name, Key string }{
	{"utm_source", "source"}, {"utm_medium", "medium"}, {"utm_campaign", "name"},
	{"utm_term", "term"}, {"utm_content", "content"}, {"utm_id", "id"},
}
