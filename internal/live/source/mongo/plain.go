package mongo

import (
	"encoding/base64"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"
)

// appendPlain appends a value as the JSON that a page expects, where the driver would write
// Extended JSON such as {"$oid":"..."}.
func appendPlain(b []byte, v bson.RawValue) ([]byte, error) {
	switch v.Type {
	case bson.TypeEmbeddedDocument, bson.TypeArray:
		return appendContainer(b, v)
	case bson.TypeString:
		return jsontext.AppendQuote(b, v.StringValue())
	case bson.TypeBoolean:
		return strconv.AppendBool(b, v.Boolean()), nil
	case bson.TypeInt32, bson.TypeInt64:
		return strconv.AppendInt(b, v.AsInt64(), 10), nil
	case bson.TypeDouble:
		if f := v.Double(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return jsontext.AppendFloat(b, f, 64), nil
		}
	case bson.TypeDecimal128:
		if d := v.Decimal128(); !d.IsNaN() && d.IsInf() == 0 {
			return append(b, d.String()...), nil
		}
	case bson.TypeObjectID:
		return jsontext.AppendQuote(b, v.ObjectID().Hex())
	case bson.TypeDateTime:
		return jsontext.AppendQuote(b, v.Time().UTC().Format("2006-01-02T15:04:05.000Z"))
	case bson.TypeTimestamp:
		seconds, ordinal := v.Timestamp()
		return strconv.AppendUint(b, uint64(seconds)<<32|uint64(ordinal), 10), nil
	case bson.TypeBinary:
		subtype, data := v.Binary()
		if id, err := uuid.FromBytes(data); err == nil && subtype == bson.TypeBinaryUUID {
			return jsontext.AppendQuote(b, id.String())
		}
		return jsontext.AppendQuote(b, base64.StdEncoding.EncodeToString(data))
	case bson.TypeRegex:
		pattern, flags := v.Regex()
		return jsontext.AppendQuote(b, "/"+pattern+"/"+flags)
	case bson.TypeJavaScript:
		return jsontext.AppendQuote(b, v.JavaScript())
	case bson.TypeSymbol:
		return jsontext.AppendQuote(b, v.Symbol())
	}
	return append(b, "null"...), nil
}

// appendContainer takes an array too, which BSON stores as a document with numbers for keys.
func appendContainer(b []byte, v bson.RawValue) ([]byte, error) {
	elements, err := bson.Raw(v.Value).Elements()
	if err != nil {
		return nil, err
	}
	brackets := "{}"
	if v.Type == bson.TypeArray {
		brackets = "[]"
	}
	b = append(b, brackets[0])
	for i, e := range elements {
		if i > 0 {
			b = append(b, ',')
		}
		if v.Type != bson.TypeArray {
			b, err = jsontext.AppendQuote(b, e.Key())
			if err != nil {
				return nil, err
			}
			b = append(b, ':')
		}
		b, err = appendPlain(b, e.Value())
		if err != nil {
			return nil, err
		}
	}
	return append(b, brackets[1]), nil
}
