package testbed

import "os"

// RequireCurrent fails unless a generated file of the repository has this text. With HOTPATH_RENEW set, it writes it.
func RequireCurrent(t T, name, text string) {
	t.Helper()
	if os.Getenv("HOTPATH_RENEW") != "" {
		WriteFile(t, Path("."), name, text)
	}
	stored, err := os.ReadFile(Path(name))
	if err != nil || string(stored) != text {
		t.Fatalf("%s is not what the code gives; run scripts/reference", name)
	}
}
