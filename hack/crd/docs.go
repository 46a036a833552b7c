package main

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/pastgrace/pastgrace/api/v1alpha1"
)

// docs holds the comments and constants of the API package, which reflection cannot see.
type docs struct {
	// comments is keyed by Type or Type.Field.
	comments map[string]string
	// values lists each string type's constants.
	values map[string][]string
}

func readDocs(dir string) (docs, error) {
	d := docs{comments: map[string]string{}, values: map[string][]string{}}
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return d, err
		}
		for _, declaration := range file.Decls {
			if group, isGroup := declaration.(*ast.GenDecl); isGroup {
				d.add(group)
			}
		}
	}
	return d, err
}

func (d docs) add(group *ast.GenDecl) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d.comments[spec.Name.Name] = oneLine(cmp.Or(spec.Doc, group.Doc))
			if structure, isStruct := spec.Type.(*ast.StructType); isStruct {
				for _, field := range structure.Fields.List {
					for _, name := range field.Names {
						d.comments[spec.Name.Name+"."+name.Name] = oneLine(field.Doc)
					}
				}
			}
		case *ast.ValueSpec:
			typ, isNamed := spec.Type.(*ast.Ident)
			for _, value := range spec.Values {
				if literal, isLiteral := value.(*ast.BasicLit); isNamed && isLiteral && literal.Kind == token.STRING {
					d.values[typ.Name] = append(d.values[typ.Name], strings.Trim(literal.Value, `"`))
				}
			}
		}
	}
}

func oneLine(comment *ast.CommentGroup) string {
	return strings.Join(strings.Fields(comment.Text()), " ")
}

// ownName is empty for a type of another package.
func ownName(typ reflect.Type) string {
	if typ.PkgPath() != reflect.TypeFor[v1alpha1.NodeReport]().PkgPath() {
		return ""
	}
	return typ.Name()
}

func (d docs) ofType(typ reflect.Type) string { return d.comments[ownName(typ)] }

// ofField falls back on the comment of the field's type, or of its elements.
func (d docs) ofField(owner reflect.Type, field reflect.StructField) string {
	text := cmp.Or(d.comments[ownName(owner)+"."+field.Name], d.ofType(field.Type))
	if text == "" && field.Type.Kind() == reflect.Slice {
		text = d.ofType(field.Type.Elem())
	}
	if values := d.values[ownName(field.Type)]; len(values) > 0 {
		text += " Known values: " + strings.Join(values, ", ") + "."
	}
	return text
}
