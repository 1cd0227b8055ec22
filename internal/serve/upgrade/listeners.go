package upgrade

import "net"

// A key names a listener. It passes to the next process only if both parts are the same there.
type key struct {
	Setting string `json:"setting"`
	Address string `json:"address"`
}

// Listeners are the sockets that a process listens on, and those that it has inherited.
type Listeners struct {
	inherited, bound map[key]net.Listener
}

func newListeners() *Listeners {
	return &Listeners{inherited: map[key]net.Listener{}, bound: map[key]net.Listener{}}
}

// Bind returns the listener for a setting and its value: the one that it returned before, else the
// inherited one, else a new one from listen.
func (l *Listeners) Bind(setting, address string, listen func() (net.Listener, error)) (net.Listener, error) {
	k := key{setting, address}
	if listener, ok := l.bound[k]; ok {
		return listener, nil
	}
	listener, ok := l.inherited[k]
	if !ok {
		var err error
		listener, err = listen()
		if err != nil {
			return nil, err
		}
	}
	delete(l.inherited, k)
	l.bound[k] = listener
	return listener, nil
}

func closeAll(listeners map[key]net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close() // Its server may have closed it already.
	}
	clear(listeners)
}

// Close closes this process's side of every socket.
func (l *Listeners) Close() {
	closeAll(l.inherited)
	closeAll(l.bound)
}
