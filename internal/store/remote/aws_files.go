package remote

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/config"
)

// loading is held while the SDK reads the environment.
var loading sync.Mutex

func configFile() string { return fileNamedBy("AWS_CONFIG_FILE", config.DefaultSharedConfigFilename()) }

func credentialsFile() string {
	return fileNamedBy("AWS_SHARED_CREDENTIALS_FILE", config.DefaultSharedCredentialsFilename())
}

// fileNamedBy expands ~ and variables, as the aws command does and the SDK does not.
func fileNamedBy(variable, otherwise string) string {
	path := os.Getenv(variable)
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = "$HOME/" + rest
	}
	return cmp.Or(os.ExpandEnv(path), otherwise)
}

var (
	quotedProfile = regexp.MustCompile(`(?m)^\[profile\s+['"](.*)['"]\s*\]`)
	retryMode     = regexp.MustCompile(`(?m)^retry_mode\s*=.*`)
)

// readableConfig returns the config file, or a private copy without two things that the aws command writes. The SDK
// would skip a profile whose name is in quotes, and refuses the retry mode legacy, although we retry by ourselves.
func readableConfig() (path string, remove func(), err error) {
	text, _ := os.ReadFile(configFile()) // The SDK reports what is wrong with the file.
	readable := retryMode.ReplaceAll(quotedProfile.ReplaceAll(text, []byte("[profile $1]")), nil)
	if bytes.Equal(readable, text) {
		return configFile(), func() {}, nil
	}
	file, err := os.CreateTemp("", "timeloom-aws-")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.Remove(file.Name()) }
	_, err = file.Write(readable)
	if err = errors.Join(err, file.Close()); err != nil {
		remove()
	}
	return file.Name(), remove, err
}
