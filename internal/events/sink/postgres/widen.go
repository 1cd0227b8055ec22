package postgres

import "context"

// A widening is the columns of inherited tables whose types refuse ordinary values, as bigint does cents.
type widening struct {
	// tables and columns have the oid and the number of each.
	tables, columns []string
	// views has the oids of those that depend on them, each behind those that it reads.
	views []string
	// blocked describes the columns that must stay as they are.
	blocked []string
}

// withNarrow finds those columns, and all that depends on each, directly or through views. A view can be
// dropped and made again. Anything else is an obstacle, as is a view with more to it than remakeViewsSQL keeps.
const withNarrow = `
WITH RECURSIVE narrow AS (
	SELECT attrelid, attnum, attname FROM pg_attribute
	WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND NOT attisdropped AND NOT atthasdef AND attidentity = ''
		AND (atttypid = ANY ('{int2,int4,int8,float4}'::regtype[]) OR atttypid = ANY ('{numeric,varchar}'::regtype[]) AND atttypmod >= 0)
), uses AS (
	SELECT refobjid, refobjsubid, classid, objid, ev_class AS reader
	FROM pg_depend LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid AND rulename = '_RETURN'
	WHERE refclassid = 'pg_class'::regclass AND deptype = 'n' AND ev_class IS DISTINCT FROM refobjid
		AND (classid <> 'pg_constraint'::regclass OR objid IN (SELECT oid FROM pg_constraint WHERE contype = 'f'))
), dependents AS (
	SELECT attrelid, attnum, classid, objid, reader, 1 AS depth FROM narrow JOIN uses ON refobjid = attrelid AND refobjsubid = attnum
	UNION
	SELECT attrelid, attnum, uses.classid, uses.objid, uses.reader, depth + 1
	FROM dependents JOIN uses ON refobjid = dependents.reader WHERE depth < 100
), obstacles AS (
	SELECT attrelid, attnum, CASE WHEN reader IS NULL THEN pg_describe_object(classid, objid, 0) ELSE pg_describe_object('pg_class'::regclass, reader, 0) END AS obstacle
	FROM dependents LEFT JOIN pg_class v ON v.oid = reader
	WHERE relkind IS DISTINCT FROM 'v' OR relhastriggers
		OR EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = reader AND (a.attacl IS NOT NULL OR a.atthasdef))
		OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = reader AND rulename <> '_RETURN')
), widened AS (
	SELECT attrelid, attnum FROM narrow EXCEPT SELECT attrelid, attnum FROM obstacles
)`

const wideningSQL = withNarrow + `
SELECT ARRAY(SELECT attrelid::text FROM widened ORDER BY attrelid, attnum), ARRAY(SELECT attnum::text FROM widened ORDER BY widened.attrelid, widened.attnum),
	ARRAY(SELECT reader::text FROM dependents JOIN widened USING (attrelid, attnum) GROUP BY reader ORDER BY max(depth), reader),
	ARRAY(SELECT DISTINCT format('%s.%I, for the sake of %s', attrelid::regclass, attname, obstacle) FROM obstacles JOIN narrow USING (attrelid, attnum) ORDER BY 1)`

func (db *database) wideningOf(ctx context.Context, tables []string) (w widening, err error) {
	err = db.queryRow(ctx, wideningSQL, []any{tables}, &w.tables, &w.columns, &w.views, &w.blocked)
	return w, err
}

// These queries return statements.
const (
	dropViewsSQL = `SELECT format('DROP VIEW %s', view::regclass) FROM unnest($1::oid[]) WITH ORDINALITY views (view, place) ORDER BY place DESC`

	// A real goes by way of text, since its cast to numeric keeps only six digits.
	widenSQL = `
SELECT format(E'ALTER TABLE %s\n  %s', attrelid::regclass, string_agg(format(CASE atttypid
	WHEN 'varchar'::regtype THEN 'ALTER %I TYPE text'
	WHEN 'float4'::regtype THEN 'ALTER %1$I TYPE numeric USING %1$I::text::numeric'
	ELSE 'ALTER %I TYPE numeric' END, attname), E',\n  ' ORDER BY attnum))
FROM unnest($1::oid[], $2::int2[]) widened (attrelid, attnum) JOIN pg_attribute USING (attrelid, attnum)
GROUP BY attrelid ORDER BY 1`

	// A view keeps its owner, options, comments and rights. What its owner grants by default is taken back first.
	remakeViewsSQL = `
SELECT concat_ws(E';\n',
	format('SET LOCAL ROLE %s', relowner::regrole),
	format(E'CREATE VIEW %s%s AS\n%s', view::regclass, ' WITH (' || array_to_string(reloptions, ', ') || ')', rtrim(pg_get_viewdef(view), ';')),
	(
		SELECT string_agg(CASE objsubid
			WHEN 0 THEN format('COMMENT ON VIEW %s IS %L', view::regclass, description)
			ELSE format('COMMENT ON COLUMN %s.%I IS %L', view::regclass, attname, description) END, E';\n')
		FROM pg_description LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
		WHERE objoid = view AND classoid = 'pg_class'::regclass
	), (
		SELECT string_agg(DISTINCT format('REVOKE ALL ON %s FROM %s', view::regclass, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')), E';\n')
		FROM pg_default_acl, aclexplode(defaclacl)
		WHERE defaclrole = relowner AND defaclnamespace IN (0, relnamespace) AND defaclobjtype = 'r' AND grantee <> relowner
	), (
		SELECT string_agg(format('GRANT %s ON %s TO %s%s', privilege_type, view::regclass, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
			CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), E';\n')
		FROM aclexplode(relacl) WHERE grantee <> relowner
	),
	'RESET ROLE')
FROM unnest($1::oid[]) WITH ORDINALITY views (view, place) JOIN pg_class ON pg_class.oid = view ORDER BY place`
)
