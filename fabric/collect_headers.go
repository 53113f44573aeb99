package fabric

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/target"
)

// mergeHeaders lists the features of the collection and makes their headers.
func (c *collection) mergeHeaders(ctx context.Context) error {
	names := map[string]bool{otype: true, oslots: true, otext: true}
	for _, p := range c.parts {
		for _, name := range p.contentFeatures(ctx) {
			names[name] = true
		}
	}
	if name := c.VolumeFeature; name != "" {
		if name == otype || name == oslots || isTextConfig(name) || isLineage(name) || isVersionMap(name) {
			return fmt.Errorf("the feature %q has a meaning of its own; choose another volume feature", name)
		}
		names[name] = true
	}
	for name, meta := range c.FeatureMeta {
		if err := (Header{Kind: KindConfig, Meta: meta}).check(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if !isLineage(name) && !isVersionMap(name) {
			names[name] = true
		}
	}
	c.headers = map[string]Header{}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if err := target.CheckName(name); err != nil {
			return fmt.Errorf("feature: %w", err)
		}
		header, err := c.mergeKinds(ctx, name)
		if err != nil {
			return err
		}
		c.headers[name] = c.mergeMeta(ctx, name, header)
		if name != otype && name != oslots {
			c.features = append(c.features, name)
		}
	}
	c.headers[owork] = c.lineageHeader(owork, ValueInt, describeWork)
	return nil
}

// mergeKinds returns a header that has the kind of a feature.
func (c *collection) mergeKinds(ctx context.Context, name string) (Header, error) {
	h := Header{Kind: KindConfig}
	var first, emptied string
	if name == c.VolumeFeature {
		h.Kind, first = KindNode, "the volume feature"
	}
	for _, p := range c.parts {
		switch file, ok := p.files[name]; {
		case !ok:
		case file.Kind == KindConfig:
			emptied = file.path
		case h.Kind != KindConfig && h.Kind != file.Kind:
			return h, fmt.Errorf("%s is of kind %s, but %s of kind %s; rename one", first, h.Kind, file.path, file.Kind)
		default:
			h.Kind, h.EdgeValues, first = file.Kind, h.EdgeValues || file.EdgeValues, file.path
		}
	}
	if h.Kind != KindConfig && emptied != "" {
		progress.Note(ctx, "%s is a config file, as Text-Fabric writes a feature without data; it is read as empty", emptied)
	}
	return h, nil
}

// A claim is what one part says under a key.
type claim struct{ part, value string }

// claims gathers the metadata of a feature by key, with its value type as one more.
func (c *collection) claims(name string) map[string][]claim {
	claims := map[string][]claim{}
	for _, p := range c.parts {
		file, ok := p.files[name]
		if !ok {
			continue
		}
		h := unfitted(name, file.Header)
		if h.Kind != KindConfig {
			h.Meta[keyValueType] = string(h.effectiveType())
		}
		for key, value := range h.Meta {
			if key != keyWrittenBy && key != keyDateWritten && key != keyCollection {
				claims[key] = append(claims[key], claim{p.name, value})
			}
		}
	}
	return claims
}

// mergeMeta keeps a value on which all agree under its key, and otherwise each part's under key!part.
func (c *collection) mergeMeta(ctx context.Context, name string, h Header) Header {
	claims := c.claims(name)
	h.Meta = map[string]string{}
	if name == c.VolumeFeature {
		h.Meta[keyValueType] = string(ValueString)
		if claims[keyDescription] == nil {
			h.Meta[keyDescription] = "label of " + c.VolumeType
		}
	}
	maps.Copy(h.Meta, c.FeatureMeta[name])
	for _, key := range slices.Sorted(maps.Keys(claims)) {
		value, given := h.Meta[key]
		if !given {
			value = claims[key][0].value
		}
		if !slices.ContainsFunc(claims[key], func(other claim) bool { return other.value != value }) {
			h.Meta[key] = value
			continue
		}
		for _, claim := range claims[key] {
			h.Meta[key+"!"+strings.ReplaceAll(claim.part, "=", "%3D")] = claim.value
		}
		switch plain, _, _ := strings.Cut(key, "!"); {
		case key == keyValueType:
			h.Meta[key] = string(ValueString)
			progress.Note(ctx, "the feature %q has values of both types; all become str", name)
		case !given && plain != "version" && plain != keyVolume:
			progress.Note(ctx, "the volumes differ in @%s of %q; each is kept as @%[1]s!VOLUME, and --meta sets the key itself", key, name)
		}
	}
	h.ValueType = ValueType(h.Meta[keyValueType])
	delete(h.Meta, keyValueType)

	names := make([]string, len(c.parts))
	for i, p := range c.parts {
		names[i] = p.name
	}
	h.Meta[keyCollection] = c.name + ":" + strings.Join(names, ",")
	return h
}
