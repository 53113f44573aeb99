package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// awsSettings are what the AWS_* variables and the profile in ~/.aws/config say.
type awsSettings struct {
	getenv   func(string) string
	endpoint *url.URL
	region   string // empty where the client should ask for the bucket's
	caBundle string
}

func loadAWSSettings(getenv func(string) string) (*awsSettings, error) {
	profile := loadProfile(getenv)
	s := &awsSettings{
		getenv:   getenv,
		region:   cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"), profile["region"]),
		caBundle: cmp.Or(getenv("AWS_CA_BUNDLE"), profile["ca_bundle"]),
	}
	endpoint := cmp.Or(getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"])
	switch {
	case endpoint != "":
		s.region = cmp.Or(s.region, "us-east-1")
	case strings.HasPrefix(s.region, "cn-"):
		endpoint = "https://s3." + s.region + ".amazonaws.com.cn"
	case strings.HasPrefix(s.region, "us-gov-"):
		endpoint = "https://s3." + s.region + ".amazonaws.com"
	default:
		// The bucket may lie in another region than the user's.
		endpoint, s.region = "https://s3.amazonaws.com", ""
	}
	var err error
	s.endpoint, err = url.Parse(strings.TrimRight(endpoint, "/"))
	if err != nil || s.endpoint.Host == "" || s.endpoint.Path != "" || s.endpoint.User != nil ||
		(s.endpoint.Scheme != "http" && s.endpoint.Scheme != "https") {
		return nil, errors.New("the S3 endpoint (AWS_ENDPOINT_URL) must have the form https://host[:port] or http://host[:port]")
	}
	return s, nil
}

// loadProfile returns nothing for a file that cannot be read; the search for credentials reports that.
func loadProfile(getenv func(string) string) map[string]string {
	file, err := ini.Load(cmp.Or(getenv("AWS_CONFIG_FILE"), filepath.Join(getenv("HOME"), ".aws", "config")))
	if err != nil {
		return nil
	}
	name := cmp.Or(getenv("AWS_PROFILE"), "default")
	if name == "default" && file.HasSection(name) {
		return file.Section(name).KeysHash()
	}
	return file.Section("profile " + name).KeysHash()
}

func (s *awsSettings) transport() (http.RoundTripper, error) {
	if s.caBundle == "" || s.endpoint.Scheme != "https" {
		return watchedTransport{sharedTransport()}, nil
	}
	certificates, err := os.ReadFile(s.caBundle)
	roots := x509.NewCertPool()
	if err != nil || !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("AWS_CA_BUNDLE: %s is not a readable file of PEM certificates", s.caBundle)
	}
	t := newTransport()
	t.TLSClientConfig = &tls.Config{RootCAs: roots}
	return watchedTransport{t}, nil
}

// credentials looks in the environment, then in the profile, then for a role. With none, requests are unsigned.
func (s *awsSettings) credentials() (*credentials.Credentials, error) {
	id, secret := s.getenv("AWS_ACCESS_KEY_ID"), s.getenv("AWS_SECRET_ACCESS_KEY")
	if (id == "") != (secret == "") {
		return nil, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	}
	if id != "" {
		return credentials.NewStaticV4(id, secret, s.getenv("AWS_SESSION_TOKEN")), nil
	}

	name := s.getenv("AWS_PROFILE")
	fromProfile := credentials.NewFileAWSCredentials("", name)
	value, err := fromProfile.GetWithContext(nil)
	if err == nil && value.AccessKeyID != "" {
		return fromProfile, nil
	}
	// Only the fact is passed on: the parser's messages quote lines of the credentials file.
	if name != "" && err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the AWS profile %q gives no credentials; check it, or sign in again, with the aws command", name)
	}

	anonymous := credentials.NewStatic("", "", "", credentials.SignatureAnonymous)
	switch s.role() {
	case workloadRole:
		return credentials.New(&credentials.IAM{Client: &http.Client{Timeout: defaultTimeout}}), nil
	case instanceRole:
		// Off EC2 nothing answers, so the wait is short. A proxy must not see the request.
		client := &http.Client{Timeout: time.Second, Transport: &http.Transport{}}
		role := credentials.New(&credentials.IAM{Client: client, Endpoint: s.getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")})
		if _, err := role.GetWithContext(nil); err == nil {
			return role, nil
		}
	case noRole:
	}
	return anonymous, nil
}

type roleKind int

const (
	noRole       roleKind = iota
	workloadRole          // of a container or a Kubernetes service account
	instanceRole
)

// role never offers the machine's own role to a store that is not Amazon's.
func (s *awsSettings) role() roleKind {
	for _, name := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		if s.getenv(name) != "" {
			return workloadRole
		}
	}
	host := strings.TrimSuffix(s.endpoint.Hostname(), ".cn")
	if strings.EqualFold(s.getenv("AWS_EC2_METADATA_DISABLED"), "true") || !strings.HasSuffix(host, ".amazonaws.com") {
		return noRole
	}
	return instanceRole
}
