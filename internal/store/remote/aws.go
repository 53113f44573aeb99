package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/kballard/go-shellquote"
	"gopkg.in/ini.v1"
)

// newS3Client sets a client up as the aws command does, from the AWS_* variables and the files in ~/.aws.
func newS3Client(ctx context.Context) (*s3.Client, error) {
	if (os.Getenv("AWS_ACCESS_KEY_ID") == "") != (os.Getenv("AWS_SECRET_ACCESS_KEY") == "") {
		return nil, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	}
	settings, err := loadSettings(ctx)
	if err != nil {
		return nil, fmt.Errorf("the AWS settings: %w", err)
	}
	profile := profileOf(settings)
	if profile.ServicesSectionName != "" && profile.Services.ServiceValues == nil {
		// The SDK would go on, and send the requests to Amazon.
		return nil, fmt.Errorf("the AWS profile %q names the section [services %s], which its file lacks", profile.Profile, profile.ServicesSectionName)
	}
	if aws.IsCredentialsProvider(settings.Credentials, (*processcreds.Provider)(nil)) {
		// The SDK strips the outer quotes of a command, and gives it to a shell. The aws command does neither.
		if command := rawSetting(profile.Profile, "credential_process"); command != nil {
			words, err := shellquote.Split(command.Value())
			if err != nil {
				return nil, fmt.Errorf("the credential_process of the AWS profile %q: %w", profile.Profile, err)
			}
			settings.Credentials = aws.NewCredentialsCache(processcreds.NewProvider(shellquote.Join(words...)))
		}
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		style := addressingStyle(profile.Profile)
		o.UsePathStyle = style == "path" || style != "virtual" && o.BaseEndpoint != nil
		if o.BaseEndpoint != nil {
			o.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateDisabled
		}
		o.HTTPClient = httpClient(settings)
		// The SDK's retries neither follow Retry-After nor resume a body.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Many other servers lack Amazon's newer checksums. Uploads carry Content-MD5.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return client, checkEndpoint(client.Options().BaseEndpoint)
}

// loadSettings mends one difference from the aws command: the SDK asks Amazon for a role even where the settings name
// another endpoint for all services.
func loadSettings(ctx context.Context) (settings aws.Config, err error) {
	loading.Lock()
	defer loading.Unlock()
	if mode, isSet := os.LookupEnv("AWS_RETRY_MODE"); isSet { // see readableConfig
		_ = os.Unsetenv("AWS_RETRY_MODE")
		defer os.Setenv("AWS_RETRY_MODE", mode) //nolint:errcheck // It was set before.
	}
	configPath, remove, err := readableConfig()
	if err != nil {
		return settings, err
	}
	defer remove()
	atEndpoint := func(client any) *sts.Client {
		return sts.New(client.(*sts.Client).Options(), func(o *sts.Options) { o.BaseEndpoint = cmp.Or(o.BaseEndpoint, settings.BaseEndpoint) })
	}
	load := func() (aws.Config, error) {
		return config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}),
			config.WithSharedConfigFiles([]string{configPath}), config.WithSharedCredentialsFiles([]string{credentialsFile()}),
			config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
				if o.Client != nil {
					o.Client = atEndpoint(o.Client)
				}
			}),
			config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
				if o.Client != nil {
					o.Client = atEndpoint(o.Client)
				}
			}))
	}
	if settings, err = load(); err != nil || settings.BaseEndpoint == nil {
		return settings, err
	}
	return load() // now with the endpoint known
}

func profileOf(settings aws.Config) config.SharedConfig {
	for _, source := range settings.ConfigSources {
		if profile, ok := source.(config.SharedConfig); ok {
			return profile
		}
	}
	return config.SharedConfig{}
}

// rawSetting returns a key of a profile as it is written, or nil. The credentials file goes before the config file.
func rawSetting(profile, name string) *ini.Key {
	options := ini.LoadOptions{AllowNestedValues: true, SkipUnrecognizableLines: true, PreserveSurroundedQuote: true, IgnoreInlineComment: true}
	for _, path := range []string{credentialsFile(), configFile()} {
		file, err := ini.LoadSources(options, path)
		if err != nil {
			continue
		}
		for _, section := range []string{"profile " + profile, "profile '" + profile + "'", `profile "` + profile + `"`, profile} {
			if key, err := file.Section(section).GetKey(name); err == nil {
				return key
			}
		}
	}
	return nil
}

// addressingStyle reads a setting that the aws command knows and the SDK does not.
func addressingStyle(profile string) string {
	if key := rawSetting(profile, "s3"); key != nil {
		for _, line := range key.NestedValues() {
			if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == "addressing_style" {
				return strings.TrimSpace(value)
			}
		}
	}
	return ""
}

// httpClient shares the process's connections, unless the settings name certificates of their own.
func httpClient(settings aws.Config) *http.Client {
	transport := sharedTransport()
	if built, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok {
		if tls := built.GetTransport().TLSClientConfig; tls != nil && tls.RootCAs != nil {
			transport = newTransport()
			transport.TLSClientConfig = tls
			tls.NextProtos = nil // the SDK's own transport offers HTTP/2
		}
	}
	// A signature holds for one address.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: watchedTransport{transport}, CheckRedirect: stay}
}

// checkEndpoint comes before the SDK's check, whose message would quote a password.
func checkEndpoint(endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	u, err := url.Parse(*endpoint)
	if err != nil || u.Host == "" || u.User != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("the S3 endpoint (AWS_ENDPOINT_URL, or endpoint_url in the profile) must have the form https://host[:port] or http://host[:port]")
	}
	return nil
}
