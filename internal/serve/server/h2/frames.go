package h2

import (
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/net/http2"
)

// A borrowedFramer reads one large DATA frame. A Framer keeps a buffer as large as the largest frame
// that it has read, and a connection should not hold that for good after one upload.
type borrowedFramer struct {
	*http2.Framer
	source struct{ io.Reader }
}

var borrowedFramers = sync.Pool{New: func() any {
	f := new(borrowedFramer)
	f.Framer = http2.NewFramer(nil, &f.source)
	f.SetReuseFrames()
	return f
}}

func (f *borrowedFramer) release() {
	f.source.Reader = nil
	borrowedFramers.Put(f)
}

// isBulk reports whether a frame is a large part of a body.
func isBulk(header http2.FrameHeader) bool {
	return header.Type == http2.FrameData && header.Length > readBuffer
}

// readFrame reads and handles one frame. An error ends the connection.
func (c *Conn) readFrame() error {
	var frame http2.Frame
	header, err := c.framer.ReadFrameHeader()
	if err == nil {
		framer := c.framer
		if isBulk(header) {
			c.keepPace(header.StreamID)
			borrowed := borrowedFramers.Get().(*borrowedFramer)
			defer borrowed.release()
			framer, borrowed.source.Reader = borrowed.Framer, c.in
		}
		frame, err = framer.ReadFrameForHeader(header)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		err = c.handle(frame)
	} else {
		err = framingError(header, err)
	}
	if err != nil {
		err = c.handleError(err)
	}
	if err != nil {
		return err
	}
	if c.out.len() > maxUnsent {
		return &connError{http2.ErrCodeEnhanceYourCalm, "the client sends and does not read"}
	}
	c.offerHeld()
	c.recharge()
	// Other frames let streams finish, and so are read however short memory is.
	if header.Type == http2.FrameHeaders || header.Type == http2.FrameContinuation || c.out.len() > ordinaryUnsent {
		c.awaitRoom()
	}
	return nil
}

// keepPace comes before more of a stream's body is read.
func (c *Conn) keepPace(id uint32) {
	if !areChunksScarce() {
		return
	}
	c.BeforeWait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if st := c.find(id); st != nil {
		st.awaitHandler()
	}
}

// handleError resets the stream if the error is only a stream's, and otherwise returns it.
func (c *Conn) handleError(err error) error {
	fault, ok := errors.AsType[http2.StreamError](err)
	switch {
	case !ok:
		return err
	case c.neverOpened(fault.StreamID): // Such a stream may not be reset.
		return &connError{fault.Code, "a frame is invalid, and its stream was never opened"}
	case !c.wasReset(fault.StreamID):
		c.reset(fault.StreamID, fault.Code, fault)
	}
	return c.spend()
}

func (c *Conn) handle(frame http2.Frame) error {
	if !c.sawSettings && frame.Header().Type != http2.FrameSettings {
		return protocolError("the first frame is not SETTINGS")
	}
	var err error
	switch f := frame.(type) {
	case *http2.HeadersFrame:
		return c.handleHeaders(f)
	case *http2.DataFrame:
		return c.handleData(f)
	case *http2.WindowUpdateFrame:
		return c.handleWindowUpdate(f)
	case *http2.ContinuationFrame:
		err = c.decode(f.HeaderBlockFragment(), f.HeadersEnded())
	case *http2.SettingsFrame:
		err = c.handleSettings(f)
	case *http2.RSTStreamFrame:
		err = c.handleReset(f)
	case *http2.PingFrame:
		c.handlePing(f)
	case *http2.GoAwayFrame:
		c.refuseNewStreams()
	case *http2.PriorityFrame: // Priorities are ignored: streams take turns.
		if f.StreamDep == f.StreamID {
			err = streamError(f.StreamID, http2.ErrCodeProtocol, "the stream depends on itself")
		}
	case *http2.PushPromiseFrame:
		err = protocolError("a client cannot push")
	}
	if err != nil {
		return err
	}
	return c.spend()
}

func (c *Conn) handleSettings(f *http2.SettingsFrame) error {
	if f.IsAck() {
		return nil
	}
	if f.NumSettings() > maxSettings {
		return &connError{http2.ErrCodeEnhanceYourCalm, "too many settings in one frame"}
	}
	if err := f.ForeachSetting(c.applySetting); err != nil {
		return err
	}
	c.sawSettings = true
	c.headersBy = time.Time{}
	return c.framer.WriteSettingsAck()
}

func (c *Conn) applySetting(setting http2.Setting) error {
	if code, invalid := errors.AsType[http2.ConnectionError](setting.Valid()); invalid {
		return &connError{http2.ErrCode(code), setting.String() + " is out of range"}
	}
	switch setting.ID {
	case http2.SettingHeaderTableSize:
		c.encoder.setTableSize(setting.Val)
	case http2.SettingInitialWindowSize:
		return c.setInitialSendWindow(int64(setting.Val))
	}
	return nil
}

func (c *Conn) handleReset(f *http2.RSTStreamFrame) error {
	if c.neverOpened(f.StreamID) {
		return protocolError("RST_STREAM for a stream that was never opened")
	}
	if st := c.find(f.StreamID); st != nil {
		st.close(http2.StreamError{StreamID: st.id, Code: f.ErrCode})
	}
	c.forgetReset(f.StreamID)
	c.forgetEarly(f.StreamID)
	return nil
}

func (c *Conn) handlePing(f *http2.PingFrame) {
	switch {
	case !f.IsAck():
		_ = c.framer.WritePing(true, f.Data)
	case c.phase == announced && f.Data == goAwayPing:
		c.refuseNewStreams()
	}
}

func (c *Conn) handleData(f *http2.DataFrame) error {
	if c.neverOpened(f.StreamID) {
		return protocolError("DATA for a stream that was never opened")
	}
	// Whatever becomes of the frame, it counts against the connection's window, padding and all.
	size := int(f.Length)
	if size > c.recvWindow {
		return &connError{http2.ErrCodeFlowControl, "DATA beyond the connection's window"}
	}
	c.recvWindow -= size
	defer c.refillWindow()

	var err error
	switch st := c.find(f.StreamID); {
	case st != nil && !st.requestEnded:
		err = st.receive(f.Data(), size, f.StreamEnded())
	case !c.wasReset(f.StreamID):
		err = streamError(f.StreamID, http2.ErrCodeStreamClosed, "DATA after the end of the request")
	case f.StreamEnded():
		c.forgetEarly(f.StreamID)
	}
	if err != nil {
		return err
	}
	if len(f.Data()) == 0 {
		return c.spend()
	}
	c.earn()
	return nil
}
