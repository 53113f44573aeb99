@config
@sectionFeatures=name
@sectionTypes=day

