package remote

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
)

// instanceRoleWait is short, because nothing answers outside EC2.
const instanceRoleWait = 2 * time.Second

// A keyring decides what a failure to get credentials means. The SDK finds, caches and renews them.
type keyring struct {
	provider aws.CredentialsProvider
	// lastResort says that nothing is configured, so that the SDK has fallen back on the role of an EC2 instance.
	lastResort bool

	worked   atomic.Bool
	unsigned atomic.Bool
}

func newKeyring(provider aws.CredentialsProvider) *keyring {
	return &keyring{provider: provider, lastResort: aws.IsCredentialsProvider(provider, (*ec2rolecreds.Provider)(nil))}
}

// keys returns the credentials for one request. They are empty if the request is to go unsigned.
func (k *keyring) keys(ctx context.Context) (aws.Credentials, error) {
	if k.unsigned.Load() {
		return aws.Credentials{}, nil
	}
	limited := ctx
	if k.lastResort && !k.worked.Load() {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, instanceRoleWait)
		defer cancel()
	}
	keys, err := k.provider.Retrieve(limited)
	switch {
	case err == nil:
		k.worked.Store(true)
		return keys, nil
	case ctx.Err() != nil:
		return keys, ctx.Err()
	case k.worked.Load():
		return keys, &transientError{cause: fmt.Errorf("the AWS credentials could not be renewed: %s", withoutSecrets(err))}
	case k.lastResort:
		k.unsigned.Store(true)
		return aws.Credentials{}, nil
	default:
		return keys, fmt.Errorf("no AWS credentials: %s; check the profile, or sign in again, with the aws command", withoutSecrets(err))
	}
}

// withoutSecrets rewords the errors of a credential_process, since the SDK's quote what it printed.
func withoutSecrets(err error) string {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); !ok {
		return err.Error()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "the credential_process ended with " + exit.Error()
	}
	return "the credential_process did not print credentials as JSON of version 1"
}
