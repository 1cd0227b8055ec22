package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
)

// The SASL mechanisms.
const (
	mechanismPlain    = "PLAIN"
	mechanismSCRAM256 = "SCRAM-SHA-256"
	mechanismSCRAM512 = "SCRAM-SHA-512"
	mechanismIAM      = "AWS_MSK_IAM"
)

// SASL is how to log in.
type SASL struct {
	// Mechanism is `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512` or `AWS_MSK_IAM`. The last needs `tls`, and takes its
	// credentials from the AWS environment.
	Mechanism string `yaml:"mechanism"`
	// Username is required by every mechanism but `AWS_MSK_IAM`.
	Username string `yaml:"username"`
	// Password goes with Username.
	Password config.Secret `yaml:"password"`
	// Profile names a section of the shared AWS files, for `AWS_MSK_IAM`.
	Profile     string             `yaml:"profile"`
	Credentials config.Fingerprint `diff:"aws_credentials"`
}

func (s *SASL) check(at config.Place, hasTLS bool) {
	s.Mechanism = strings.ToUpper(s.Mechanism)
	config.OneOf(at.Key("mechanism"), s.Mechanism, mechanismIAM, mechanismPlain, mechanismSCRAM256, mechanismSCRAM512)
	if s.Mechanism == mechanismIAM {
		s.Credentials = awsclient.CredentialsFingerprint()
		if s.Username != "" || s.Password != "" {
			at.Failf("takes no username or password with %s, whose credentials come from the AWS environment or a profile", mechanismIAM)
		}
		if !hasTLS {
			at.Key("mechanism").Failf("is %s, which needs TLS; add `tls: {}` beside `sasl`", mechanismIAM)
		}
		return
	}
	if s.Username == "" {
		at.Key("username").Failf("is required")
	}
	if s.Password == "" {
		at.Key("password").Failf("is required")
	}
	if s.Profile != "" {
		at.Key("profile").Failf("is only for the mechanism %s", mechanismIAM)
	}
}

// withPassword returns the mechanism, which is any but AWS_MSK_IAM.
func (s *SASL) withPassword() sasl.Mechanism {
	user, password := s.Username, string(s.Password)
	switch s.Mechanism {
	case mechanismSCRAM256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case mechanismSCRAM512:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism()
}

// An iamLogin signs each connection's login with the AWS credentials of the moment.
type iamLogin struct {
	provider aws.CredentialsProvider
	lastUsed atomic.Pointer[aws.Credentials]
}

var regionInHost = regexp.MustCompile(`\.([a-z]{2}(?:-[a-z]+)+-\d+)\.amazonaws\.com`)

// newIAMLogin finds the region as the client library does when it signs: in the broker's name, or
// else in the environment.
func newIAMLogin(ctx context.Context, profile, broker string) (*iamLogin, error) {
	region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if match := regionInHost.FindStringSubmatch(strings.ToLower(broker)); match != nil {
		region = match[1]
	}
	if region == "" {
		return nil, fmt.Errorf("the name of the broker %s has no AWS region in it; set AWS_REGION", broker)
	}
	loaded, err := (&awsclient.Config{Region: region, Profile: profile}).Load(ctx)
	if err != nil {
		return nil, err
	}
	return &iamLogin{provider: loaded.Credentials}, nil
}

func (l *iamLogin) mechanism() sasl.Mechanism {
	return msk.ManagedStreamingIAM(func(ctx context.Context) (msk.Auth, error) {
		credentials, err := l.provider.Retrieve(ctx)
		if err != nil {
			return msk.Auth{}, fmt.Errorf("no AWS credentials: %w", err)
		}
		l.lastUsed.Store(&credentials)
		return msk.Auth{
			AccessKey: credentials.AccessKeyID, SecretKey: credentials.SecretAccessKey, SessionToken: credentials.SessionToken, UserAgent: "hotpath",
		}, nil
	})
}

// failed has new credentials fetched if a broker found the last ones expired. It has no code for
// that, only a text.
func (l *iamLogin) failed(err error) {
	if l == nil {
		return
	}
	used := l.lastUsed.Load()
	if used != nil && errors.Is(err, kerr.SaslAuthenticationFailed) && strings.Contains(strings.ToLower(err.Error()), "expired") {
		awsclient.Invalidate(l.provider, *used)
	}
}
