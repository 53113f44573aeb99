-- Runs before a format's script. The new control database is attached as "out".
CREATE TABLE merged_axes AS SELECT axis_id, min(axis_id) OVER (PARTITION BY identity) AS merged_id FROM axes;
CREATE TABLE merged_contents AS
SELECT content_id, min(content_id) OVER (PARTITION BY digest_high, digest_low) AS merged_id FROM contents;
CREATE VIEW kept_axes AS FROM axes WHERE axis_id IN (SELECT merged_id FROM merged_axes);
CREATE VIEW kept_contents AS FROM contents WHERE content_id IN (SELECT merged_id FROM merged_contents);

CREATE TABLE out.control_metadata (key VARCHAR NOT NULL, value VARCHAR NOT NULL);
INSERT INTO out.control_metadata FROM control_metadata;
{{if .HasAsides}}
CREATE TABLE out.timeloom_asides AS FROM asides;
{{end}}
