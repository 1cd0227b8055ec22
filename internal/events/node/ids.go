package node

// IDForms returns an id, and after it all that the privacy rules may have made of it.
func (c *Config) IDForms(id string) []string { return c.idHasher().Forms(id) }
