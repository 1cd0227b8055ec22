package server

import "hotpath/internal/platform/health"

// AssessDescriptors judges how many of their file descriptors this process's connections have taken.
func AssessDescriptors(a *health.Assessment) {
	pool := processDescriptors()
	pool.mu.Lock()
	taken := health.Share{Part: int64(pool.used), Whole: int64(pool.limit)}
	pool.mu.Unlock()
	if taken.Over(0.8) {
		a.Warn("DescriptorsLow", "", "Connections have taken %v file descriptors. Raise the limit on open files.", taken)
	}
}
