package promises

import (
	"cmp"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var exported = []string{module, module + "/codec", module + "/fabric", module + "/loader", module + "/tensor", module + "/timef"}

func TestNoOtherPackageIsExported(t *testing.T) {
	for path, listed := range packages(t) {
		if _, ok := inModule(path); ok && listed.Name != "main" && !strings.Contains(path, "/internal/") && !slices.Contains(exported, path) {
			t.Errorf("%s can be imported by anyone; move it under internal", path)
		}
	}
}

// The listing holds JSON names, which the command prints.
func TestGoAPI(t *testing.T) {
	all := packages(t)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(all[path].Export) })
	api := &listing{seen: map[*types.TypeName]bool{}, aliases: map[types.Object]types.Object{}}
	var objects []types.Object
	for _, path := range exported {
		pkg, err := compiled.Import(path)
		require.NoError(t, err)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				objects = append(objects, object)
				api.noteAlias(object)
			}
		}
	}
	for _, object := range objects {
		api.addObject(object)
	}
	for _, foreign := range api.foreign {
		if path := foreign.Pkg().Path(); !all[path].Standard && !strings.HasPrefix(path, "github.com/apache/arrow-go/") {
			t.Errorf("the API has the type %s, which is internal or of another project", foreign.Type())
		}
	}
	checkListing(t, "../../api/go.txt", api.lines)
}

type listing struct {
	lines   []string
	seen    map[*types.TypeName]bool
	foreign []*types.TypeName
	// aliases holds the exported name of each internal type that has one.
	aliases map[types.Object]types.Object
}

func (l *listing) noteAlias(object types.Object) {
	if name, ok := object.(*types.TypeName); ok && name.IsAlias() {
		if named, ok := types.Unalias(name.Type()).(*types.Named); ok && strings.HasPrefix(named.Obj().Pkg().Path(), module+"/internal/") {
			l.aliases[named.Obj()] = object
		}
	}
}

func (l *listing) add(format string, args ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

func (l *listing) nameOf(object types.Object) string {
	object = cmp.Or(l.aliases[object], object)
	return object.Pkg().Name() + "." + object.Name()
}

// text writes a type without the names of parameters, which callers cannot rely on, and lists the types within it.
func (l *listing) text(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Pointer:
		return "*" + l.text(t.Elem())
	case *types.Slice:
		return "[]" + l.text(t.Elem())
	case *types.Map:
		return "map[" + l.text(t.Key()) + "]" + l.text(t.Elem())
	case *types.Signature:
		text := "func(" + l.tuple(t.Params())
		if t.Variadic() {
			text += "..."
		}
		return strings.TrimSuffix(text+") ("+l.tuple(t.Results())+")", " ()")
	case *types.Named:
		if t.Obj().Pkg() == nil {
			return t.Obj().Name()
		}
		l.addType(t.Origin())
		var arguments []string
		for argument := range t.TypeArgs().Types() {
			arguments = append(arguments, l.text(argument))
		}
		return strings.TrimSuffix(l.nameOf(t.Obj())+"["+strings.Join(arguments, ", ")+"]", "[]")
	default:
		return types.TypeString(t, (*types.Package).Name)
	}
}

func (l *listing) tuple(variables *types.Tuple) string {
	var texts []string
	for variable := range variables.Variables() {
		texts = append(texts, l.text(variable.Type()))
	}
	return strings.Join(texts, ", ")
}

func (l *listing) addObject(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		l.add("%s const %s = %s", l.nameOf(object), l.text(object.Type()), object.Val().ExactString())
	case *types.TypeName:
		if text := l.text(object.Type()); text != l.nameOf(object) && object.IsAlias() {
			l.add("%s = %s", l.nameOf(object), text)
		}
	default:
		l.add("%s %s", l.nameOf(object), l.text(object.Type()))
	}
}

func (l *listing) addType(named *types.Named) {
	object := named.Obj()
	if l.seen[object] {
		return
	}
	l.seen[object] = true
	if !slices.Contains(exported, object.Pkg().Path()) && l.aliases[object] == nil {
		l.foreign = append(l.foreign, object)
		return
	}
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		l.add("%s struct", l.nameOf(object))
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				l.add("%s", strings.TrimSpace(l.nameOf(object)+"."+field.Name()+" "+l.text(field.Type())+" "+underlying.Tag(i)))
			}
		}
	case *types.Interface:
		// The count is part of the promise: another method would break those who implement it.
		l.add("%s interface of %d methods", l.nameOf(object), underlying.NumMethods())
		l.addMethods(object, slices.Collect(underlying.Methods()))
	default:
		l.add("%s type %s", l.nameOf(object), l.text(underlying))
	}
	var methods []*types.Func // with those that embedded types promote
	for selection := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if method := selection.Obj().(*types.Func); method.Pkg() == nil || method.Pkg() == object.Pkg() || slices.Contains(exported, method.Pkg().Path()) {
			methods = append(methods, method)
		}
	}
	l.addMethods(object, methods)
}

func (l *listing) addMethods(owner types.Object, methods []*types.Func) {
	for _, method := range methods {
		if method.Exported() {
			l.add("%s.%s %s", l.nameOf(owner), method.Name(), l.text(method.Type()))
		}
	}
}
