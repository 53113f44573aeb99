package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/timef"
)

// kept is what a format has no column for. It is stored under timef.ReservedKey in a row's metadata, where timenet
// shows and preserves it. Reading takes the names of keptNames out again, and leaves any other in place.
type kept map[string]any

var keptNames = []string{
	"axis_key", "axis_offset_us", "calendar_step", "clock", "content_key", "displaced", "inferred_labels", "key",
	"label_set", "missing_description", "missing_reason", "modalities", "modality", "of_label_set", "position", "scope", "signal_ids",
	"span_targets", "split", "target_schema", "task_type", "template", "unit", "zone", "zoneless",
}

// descriptionKey is where 0.11 has an annotation's description, in the content's metadata.
const descriptionKey = "description"

func (k *kept) set(name string, value any) {
	if *k == nil {
		*k = kept{}
	}
	(*k)[name] = value
}

func (k *kept) setIf(needed bool, name string, value any) {
	if needed {
		k.set(name, value)
	}
}

// displace moves a user's key out of the way, as JSON text.
func (k *kept) displace(metadata timef.Metadata, key string) error {
	text, _, err := metajson.Encode(metadata[key])
	displaced, _ := (*k)["displaced"].(map[string]any)
	if displaced == nil {
		displaced = map[string]any{}
		k.set("displaced", displaced)
	}
	displaced[key] = text
	delete(metadata, key)
	return err
}

// encodeMetadata returns the text of a metadata column. With strict, keys that hold NaN or an infinity are displaced.
func encodeMetadata(metadata timef.Metadata, extra kept, strict bool) (string, error) {
	if len(metadata) == 0 && len(extra) == 0 {
		return "{}", nil
	}
	if _, isReserved := metadata[timef.ReservedKey]; len(extra) == 0 && !isReserved {
		if text, finite, err := metajson.Encode(map[string]any(metadata)); err == nil && (finite || !strict) {
			return text, nil
		}
	}
	merged := timef.Metadata{}
	maps.Copy(merged, metadata)
	for key, value := range metadata {
		_, finite, err := metajson.Encode(value)
		if err == nil && strict && !finite {
			err = extra.displace(merged, key)
		}
		if err != nil {
			return "", timef.Errorf(timef.ErrInvalid, "the metadata key %q cannot be stored: %w", key, err)
		}
	}
	if err := mergeKept(merged, extra); err != nil {
		return "", err
	}
	text, _, err := metajson.Encode(map[string]any(merged))
	return text, err
}

func mergeKept(metadata timef.Metadata, extra kept) error {
	present, has := metadata[timef.ReservedKey]
	own, isObject := present.(map[string]any)
	if typed, ok := present.(timef.Metadata); ok {
		own, isObject = typed, true
	}
	for name := range own {
		if slices.Contains(keptNames, name) {
			return timef.Errorf(timef.ErrInvalid, "the metadata key %s.%s is reserved; use another", timef.ReservedKey, name)
		}
	}
	if len(extra) == 0 {
		return nil
	}
	if has && !isObject {
		if err := extra.displace(metadata, timef.ReservedKey); err != nil {
			return err
		}
	}
	maps.Copy(extra, own)
	metadata[timef.ReservedKey] = map[string]any(extra)
	return nil
}

// decodeMetadata undoes encodeMetadata. Empty metadata is nil.
func decodeMetadata(text string, dropKeys ...string) (timef.Metadata, kept, error) {
	if text == "{}" || text == "" {
		return nil, nil, nil
	}
	decoded, err := metajson.Decode(text)
	metadata, isObject := decoded.(map[string]any)
	if err != nil || !isObject {
		return nil, nil, errors.Join(fmt.Errorf("the metadata %.80q is not a JSON object", text), err)
	}
	for _, key := range dropKeys {
		delete(metadata, key)
	}
	var extra kept
	if own, ok := metadata[timef.ReservedKey].(map[string]any); ok {
		for name, value := range own {
			if slices.Contains(keptNames, name) {
				extra.set(name, value)
				delete(own, name)
			}
		}
		if len(own) == 0 && len(extra) > 0 {
			delete(metadata, timef.ReservedKey)
		}
	}
	displaced, _ := extra["displaced"].(map[string]any)
	for key, value := range displaced {
		if metadata[key], err = metajson.Decode(fmt.Sprint(value)); err != nil {
			return nil, nil, err
		}
	}
	if len(metadata) == 0 {
		metadata = nil
	}
	return metadata, extra, nil
}

// metadataDecoder remembers the texts that hold nothing of the user's, which most rows of a release share.
type metadataDecoder struct {
	dropKeys []string
	// sharesAll makes it remember the others too, for a reader that changes nothing.
	sharesAll bool
	known     map[string]decodedMetadata
}

type decodedMetadata struct {
	own   timef.Metadata
	extra kept
}

func (d *metadataDecoder) decode(text []byte) (timef.Metadata, kept, error) {
	if known, ok := d.known[string(text)]; ok {
		return known.own, known.extra, nil
	}
	metadata, extra, err := decodeMetadata(string(text), d.dropKeys...)
	if err == nil && (metadata == nil || d.sharesAll) && len(d.known) < 1024 {
		if d.known == nil {
			d.known = map[string]decodedMetadata{}
		}
		d.known[string(text)] = decodedMetadata{metadata, extra}
	}
	return metadata, extra, err
}

var reservedKeyText, emptyObject = []byte(`"` + timef.ReservedKey + `"`), []byte("{}")

// userText returns the text of a metadata column as its producer gave it.
func (d *metadataDecoder) userText(text []byte) ([]byte, error) {
	if len(text) <= len("{}") || len(d.dropKeys) == 0 && !bytes.Contains(text, reservedKeyText) {
		return text, nil
	}
	metadata, _, err := d.decode(text)
	if metadata == nil || err != nil {
		return emptyObject, err
	}
	encoded, _, err := metajson.Encode(map[string]any(metadata))
	return []byte(encoded), err
}

// contentMetadataDecoder returns a decoder for the metadata of annotation contents.
func (c *Catalog) contentMetadataDecoder() *metadataDecoder {
	if contents := c.columns["annotation_contents"]; c.Format == timef.Format011 || contents != nil && !contents[descriptionKey] {
		return &metadataDecoder{dropKeys: []string{descriptionKey}}
	}
	return &metadataDecoder{}
}
