package timef

// TriggerSpecName is the name of a spec whose numbers are event codes, such as those of BioSemi's Status channel.
const TriggerSpecName = "trigger"

// IsTrigger reports whether the spec holds event codes. A recipe gives such a channel only if it names it.
func (s *Spec) IsTrigger() bool { return s.Name == TriggerSpecName && s.DType != Enum }
