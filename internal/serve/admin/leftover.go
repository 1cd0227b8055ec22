package admin

// IsPublishedIn reports whether a data folder has a server's address. A server that stops cleanly takes it away.
func IsPublishedIn(dataDir string) bool { return readText(dataDir, addressFile) != "" }
