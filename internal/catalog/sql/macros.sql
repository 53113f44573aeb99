-- What a format has no place for is kept under the key "timeloom" of a row's metadata.
CREATE MACRO kept(metadata, name) AS
    CASE WHEN contains(metadata::VARCHAR, '"timeloom"') AND contains(metadata::VARCHAR, '"' || name || '"')
         THEN json_extract_string(metadata::VARCHAR, '$.timeloom.' || name) END;

-- The key of an object that was given none. It sorts as the ID does.
CREATE MACRO generated_key(id) AS lpad(id::VARCHAR, 19, '0');
