-- Runs before a format's script. The new control database is attached as "out".
{{if .AxesRepeat}}
CREATE TABLE repeated_axes AS
SELECT axis_id, min(axis_id) OVER (PARTITION BY identity) AS first_id FROM axes QUALIFY first_id <> axis_id;
DELETE FROM axes WHERE axis_id IN (SELECT axis_id FROM repeated_axes);
DELETE FROM axis_offsets WHERE axis_id IN (SELECT axis_id FROM repeated_axes);
DELETE FROM external_values WHERE object_kind = 'Axis' AND object_id IN (SELECT axis_id FROM repeated_axes);
CREATE OR REPLACE TABLE signals AS
SELECT signals.* REPLACE (coalesce(first_id, axis_id) AS axis_id) FROM signals LEFT JOIN repeated_axes USING (axis_id);
{{end}}

{{if .ContentsRepeat}}
CREATE TABLE repeated_contents AS
SELECT content_id, min(content_id) OVER (PARTITION BY digest_high, digest_low) AS first_id FROM contents QUALIFY first_id <> content_id;
DELETE FROM contents WHERE content_id IN (SELECT content_id FROM repeated_contents);
DELETE FROM external_values WHERE object_kind = 'Content' AND object_id IN (SELECT content_id FROM repeated_contents);
CREATE OR REPLACE TABLE occurrences AS
SELECT occurrences.* REPLACE (coalesce(first_id, content_id) AS content_id) FROM occurrences LEFT JOIN repeated_contents USING (content_id);
{{end}}

CREATE TABLE out.control_metadata (key VARCHAR NOT NULL, value VARCHAR NOT NULL);
INSERT INTO out.control_metadata FROM control_metadata;
{{if hasRows "asides"}}
CREATE TABLE out.timeloom_asides AS FROM asides;
{{end}}
