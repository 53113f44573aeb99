package remote

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/store/remotetest"
	"github.com/timeloom/timeloom/internal/testenv"
)

// TestMain makes a local server the proxy for every address but loopback, so that no mistake reaches another host.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "localhost"} {
		_ = os.Setenv(name, value)
	}
	testenv.Main(m) // its result becomes the exit status
}

const dummyKeys = "aws_access_key_id = dummy\naws_secret_access_key = dummy\n"

// awsHome makes config the only AWS settings. Each one has dummy keys, or a program that prints them.
func awsHome(t *testing.T, config string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_CONFIG_FILE", writeFile(t, "config", config))
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// openAt opens a bucket, and stops the test unless its requests would go to endpoint.
func openAt(t *testing.T, endpoint string) *Bucket {
	t.Helper()
	bucket, err := OpenBucket("s3://bucket/ds")
	require.NoError(t, err)
	require.Equal(t, endpoint, aws.ToString(bucket.client.Options().BaseEndpoint))
	return bucket
}

// recording serves the content, and returns a function that gives the last request.
func recording(t *testing.T) (url string, last func() *http.Request) {
	var request atomic.Pointer[http.Request]
	return remotetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request.Store(r)
		serveContent(w, r)
	})).URL, request.Load
}

func wantSigned(t *testing.T, bucket *Bucket, last func() *http.Request, want string) {
	t.Helper()
	require.NoError(t, readMiddle(t, bucket))
	assert.Contains(t, last().Header.Get("Authorization"), want)
}

func TestTheRegionIsKeptWithoutAnEndpoint(t *testing.T) {
	awsHome(t, "[default]\nregion = us-west-2\n"+dummyKeys)
	t.Setenv("AWS_REGION", "eu-west-1")
	bucket := openAt(t, "") // opening makes no request
	if region := *bucket.region.Load(); region != "eu-west-1" || bucket.client.Options().UsePathStyle {
		t.Errorf("the region is %s", region)
	}
}

func TestSettingsThatOnlyTheAWSCommandReads(t *testing.T) {
	url, last := recording(t)
	awsHome(t, "[profile 'my lab']\nregion = moon-1\nretry_mode = legacy\nuse_dualstack_endpoint = true\nendpoint_url = "+url+"\n"+dummyKeys)
	t.Setenv("HOME", filepath.Dir(os.Getenv("AWS_CONFIG_FILE")))
	t.Setenv("AWS_PROFILE", "my lab")
	t.Setenv("AWS_RETRY_MODE", "legacy")
	for _, path := range []string{"~/config", "$HOME/config"} {
		t.Setenv("AWS_CONFIG_FILE", path)
		wantSigned(t, openAt(t, url), last, "/moon-1/s3/")
	}
	assert.Equal(t, "legacy", os.Getenv("AWS_RETRY_MODE"))
}

func TestTheServicesSection(t *testing.T) {
	url, last := recording(t)
	profile := "[profile lab]\nservices = local\nregion = moon-1\n" + dummyKeys
	awsHome(t, profile+"[services local]\ns3 =\n  endpoint_url = "+url+"\n")
	t.Setenv("AWS_PROFILE", "lab")
	wantSigned(t, openAt(t, url), last, "/moon-1/s3/")
	assert.Equal(t, "/bucket/ds/f", last().URL.Path)

	t.Setenv("AWS_CONFIG_FILE", writeFile(t, "config", profile))
	if _, err := OpenBucket("s3://bucket"); err == nil || !strings.Contains(err.Error(), "[services local]") {
		t.Errorf("without the section: %v", err)
	}
}

func TestVirtualHostedAddressing(t *testing.T) {
	url, last := recording(t)
	awsHome(t, "[default]\nendpoint_url = http://store.test\ns3 =\n    addressing_style = virtual\n"+dummyKeys)
	bucket := openAt(t, "http://store.test")
	bucket.client.Options().HTTPClient.(*http.Client).Transport = &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(url, "http://"))
		},
	}
	wantSigned(t, bucket, last, "Credential=dummy/")
	assert.Equal(t, "bucket.store.test/ds/f", last().Host+last().URL.Path)
}

func TestABucketInAnotherRegionIsFollowedOnce(t *testing.T) {
	server := remotetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(http.StatusMovedPermanently)
			return
		}
		serveContent(w, r)
	}))
	awsHome(t, "[default]\nendpoint_url = "+server.URL+"\n"+dummyKeys)
	bucket := openAt(t, server.URL)
	if err := errors.Join(readMiddle(t, bucket), readMiddle(t, bucket.Join("other"))); err != nil || server.Requests.Load() != 3 {
		t.Errorf("got %v after %d requests", err, server.Requests.Load())
	}
}

func TestACertificateBundle(t *testing.T) {
	server := httptest.NewUnstartedServer(serveContent)
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	bundle := writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	awsHome(t, "[default]\nendpoint_url = "+server.URL+"\nca_bundle = "+bundle+"\n"+dummyKeys)
	assert.NoError(t, readMiddle(t, openAt(t, server.URL)))
}

func printKeys(id string, expiry time.Time) string {
	return fmt.Sprintf(`echo '{"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "hush", "Expiration": "%s"}'`+"\n", id, expiry.UTC().Format(time.RFC3339Nano))
}

func TestACredentialProcess(t *testing.T) {
	url, last := recording(t)
	keys := printKeys("dummy", time.Now().Add(time.Hour))
	use := func(command string) *Bucket {
		awsHome(t, "[default]\nendpoint_url = "+url+"\ncredential_process = "+command+"\n")
		return openAt(t, url)
	}
	wantSigned(t, use(writeFile(t, "keys", "#!/bin/sh\n"+keys)), last, "Credential=dummy/")
	spaced := writeFile(t, "my keys", "#!/bin/sh\n"+`test "$1" = "a b" && `+keys)
	wantSigned(t, use(`"`+spaced+`" 'a b'`), last, "Credential=dummy/")
	wantSigned(t, use(`"`+spaced+`" "a b"`), last, "Credential=dummy/")
	literal := writeFile(t, "keys", "#!/bin/sh\n"+`test "$*" = 'svc$train a=1&b=2 Admin(prod)' && `+keys)
	wantSigned(t, use(literal+` "svc$train" a=1&b=2 Admin(prod)`), last, "Credential=dummy/")

	before := last()
	for ending, want := range map[string]string{"exit 3": "exit status 3", "echo more": "JSON"} {
		err := readMiddle(t, use(writeFile(t, "keys", "#!/bin/sh\n"+keys+ending)))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") || last() != before {
			t.Errorf("%s: %v", ending, err)
		}
	}
}

func TestAFailedRenewalIsOutlasted(t *testing.T) {
	url, last := recording(t)
	expiry := time.Now().Add(time.Second)
	program := writeFile(t, "keys", "#!/bin/sh\n"+printKeys("old", expiry))
	awsHome(t, "[default]\nendpoint_url = "+url+"\ncredential_process = "+program+"\n")
	bucket := openAt(t, url)
	wantSigned(t, bucket, last, "Credential=old/")

	failsOnce := "#!/bin/sh\n" + `test -e "$0.failed" || { touch "$0.failed"; exit 1; }` + "\n" + printKeys("new", time.Now().Add(time.Hour))
	require.NoError(t, os.WriteFile(program, []byte(failsOnce), 0o700))
	time.Sleep(time.Until(expiry))
	wantSigned(t, bucket, last, "Credential=new/")
}

func TestWithoutAnyCredentialsRequestsAreUnsigned(t *testing.T) {
	url, last := recording(t)
	awsHome(t, "[default]\nendpoint_url = "+url+"\n"+dummyKeys)
	bucket := openAt(t, url)
	none := func(context.Context) (aws.Credentials, error) { return aws.Credentials{}, errors.New("no role") }
	bucket.keyring = &keyring{provider: aws.CredentialsProviderFunc(none), lastResort: true}
	if err := readMiddle(t, bucket); err != nil || last().Header.Get("Authorization") != "" {
		t.Errorf("got %v", err)
	}
}

func TestARoleIsAssumed(t *testing.T) {
	url, last := recording(t)
	sts := remotetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	awsHome(t, "[default]\nrole_arn = arn:aws:iam::123456789012:role/r\nsource_profile = keys\n[profile keys]\n"+dummyKeys)
	t.Setenv("AWS_ENDPOINT_URL", sts.URL) // for every service but S3
	t.Setenv("AWS_ENDPOINT_URL_S3", url)
	wantSigned(t, openAt(t, url), last, "Credential=assumed/")
}
