package compat

import (
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	kinds "github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// compiled loads the module's packages that the programs use, by their path below the module.
func compiled(t *testing.T) map[string]*types.Package {
	t.Helper()
	list := toolbox.Command(t.Context(), "go", "list", "-export", "-deps", "-tags=grpcnotrace",
		"-f", "{{.ImportPath}} {{.Export}}", module+"/cmd/...")
	list.Env = append(list.Environ(), "CGO_ENABLED=0") // as the programs were built, so that nothing is compiled again
	listing, err := toolbox.Output(list)
	must(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(listing) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	packages := map[string]*types.Package{}
	for path := range exports {
		if name, own := strings.CutPrefix(path, module+"/"); own {
			packages[name], err = loader.Import(path)
			must(t, err)
		}
	}
	return packages
}

func TestExportedNames(t *testing.T) {
	packages, facts := compiled(t), surface{}
	for _, name := range []string{"agent", "api/v1alpha1", "cri", "evidence", "reporter"} {
		if packages[name] == nil {
			t.Fatalf("package %s is gone", name)
		}
		for _, object := range exported(packages[name]) {
			path := name + "." + object.Name()
			facts.add(path, shape(object.Type()))
			// A caller of cri reads the fields of what it returns, wherever those types are declared.
			deep := name == "cri"
			if signature, isFunction := object.Type().(*types.Signature); !isFunction {
				facts.addMembers(path, object.Type(), deep)
			} else if deep {
				for i := range signature.Results().Len() {
					facts.addMembers(path+"()["+strconv.Itoa(i)+"]", signature.Results().At(i).Type(), deep)
				}
			}
		}
	}
	facts.mustKeep(t, "go")
}

func exported(pkg *types.Package) (objects []types.Object) {
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, pkg.Scope().Lookup(name))
		}
	}
	return objects
}

// own returns the module's named type that typ is, points to or holds, if any.
func own(typ types.Type) *types.Named {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		if pkg := typ.Obj().Pkg(); pkg != nil && strings.HasPrefix(pkg.Path(), module+"/") {
			return typ
		}
	case interface{ Elem() types.Type }:
		return own(typ.Elem())
	}
	return nil
}

// members lists what a selector can reach on a value of the type, also through embedding.
func members(named *types.Named) (objects []types.Object) {
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		objects = append(objects, method.Obj())
	}
	if structure, isStruct := named.Underlying().(*types.Struct); isStruct {
		for field := range structure.Fields() {
			objects = append(objects, field)
			if embedded := own(field.Type()); field.Embedded() && embedded != nil {
				objects = append(objects, members(embedded)...)
			}
		}
	}
	return slices.DeleteFunc(objects, func(object types.Object) bool {
		// What another module's embedded type brings along is not this module's to keep.
		return !object.Exported() || !strings.HasPrefix(object.Pkg().Path(), module+"/")
	})
}

func (s surface) addMembers(path string, typ types.Type, deep bool, within ...*types.Named) {
	named := own(typ)
	if named == nil || slices.Contains(within, named) {
		return
	}
	for _, member := range members(named) {
		s.add(path+"."+member.Name(), shape(member.Type()))
		if deep {
			s.addMembers(path+"."+member.Name(), member.Type(), deep, append(within, named)...)
		}
	}
}

// shape words a type without the names of the module's own types. Many were
// internal, so no user can have written their names, and they may move.
func shape(typ types.Type) string {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		if own(typ) != nil {
			return shape(typ.Underlying())
		}
	case *types.Struct:
		return "struct"
	case *types.Pointer:
		return "*" + shape(typ.Elem())
	case *types.Slice:
		return "[]" + shape(typ.Elem())
	case *types.Map:
		return "map[" + shape(typ.Key()) + "]" + shape(typ.Elem())
	case *types.Signature:
		return "func" + shape(typ.Params()) + shape(typ.Results())
	case *types.Tuple:
		var shapes []string
		for variable := range typ.Variables() {
			shapes = append(shapes, shape(variable.Type()))
		}
		return "(" + strings.Join(shapes, ", ") + ")"
	}
	return types.TypeString(types.Unalias(typ), (*types.Package).Name)
}

// No set of inputs shows every reason, stage and kind of culprit, so these come
// from the constants of the types that a finding's fields have.
func TestFindingFieldsAndValues(t *testing.T) {
	packages, facts := compiled(t), surface{}
	writeText := packages["reporter"].Scope().Lookup("WriteText")
	if writeText == nil {
		t.Fatal("reporter.WriteText, which leads to the type of a finding, is gone")
	}
	facts.addValues("finding", writeText.Type().(*types.Signature).Params().At(1).Type(), packages)
	// The plugin names a source after the kind that it could not read.
	for _, kind := range append(kinds.TypedKinds(), kinds.Discovery) {
		facts.add("finding.unseen.source", "may be", strconv.Quote(string(kind.Source())))
	}
	facts.mustKeep(t, "finding")
}

func (s surface) addValues(path string, typ types.Type, packages map[string]*types.Package, within ...*types.Named) {
	named := own(typ)
	if named == nil || slices.Contains(within, named) {
		return
	}
	if structure, isStruct := named.Underlying().(*types.Struct); isStruct {
		for i := range structure.NumFields() {
			name, _, _ := strings.Cut(reflect.StructTag(structure.Tag(i)).Get("json"), ",")
			s.add(path+"."+name, shape(structure.Field(i).Type()))
			s.addValues(path+"."+name, structure.Field(i).Type(), packages, append(within, named)...)
		}
	}
	for _, pkg := range packages {
		for _, object := range exported(pkg) {
			value, isConstant := object.(*types.Const)
			if !isConstant || value.Val().Kind() != constant.String {
				continue
			}
			if its := own(value.Type()); its != nil && its.Obj().Name() == named.Obj().Name() {
				s.add(path, "may be", value.Val().ExactString())
			}
		}
	}
}
