package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const (
	panelHeight = 9
	valueColumn = "Value"
)

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

// filter is a variable that offers the values of a label. Its "All" also matches series without the label.
func filter(label, title, expr string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(label).Label(title).Datasource(datasource).
		Query(dashboard.StringOrMap{String: new("query_result(group by (" + label + ") (" + expr + "))")}).
		Regex(`/` + label + `="([^"]+)"/`).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).
		Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).AllValue(".*").
		Current(dashboard.VariableOption{
			Text:  dashboard.StringOrArrayOfString{String: new("All")},
			Value: dashboard.StringOrArrayOfString{String: new("$__all")},
		})
}

// count shows one number that should be zero.
func count(title, description, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(description).Datasource(datasource).Span(6).Height(4).
		WithTarget(prometheus.NewDataqueryBuilder().RefId("A").Expr(expr).Instant()).
		Orientation(common.VizOrientationAuto).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
			Steps([]dashboard.Threshold{{Color: "green"}, {Color: "orange", Value: new(1.0)}}))
}

// age shows a time in seconds that should stay within a few refreshes.
func age(title, description, expr string) *stat.PanelBuilder {
	const stale = 180.0
	return count(title, description, expr).Unit(units.Seconds).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
			Steps([]dashboard.Threshold{{Color: "green"}, {Color: "orange", Value: new(stale)}}))
}

type series struct{ legend, expr string }

func graph(title, description, unit string, lines ...series) *timeseries.PanelBuilder {
	panel := timeseries.NewPanelBuilder().Title(title).Description(description).Datasource(datasource).Span(8).Height(panelHeight).
		Unit(unit).Min(0).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
	for i, line := range lines {
		panel.WithTarget(prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Expr(line.expr).LegendFormat(line.legend).Range())
	}
	return panel
}

// tableColumns are the options of Grafana's "organize" transformation.
type tableColumns struct {
	Hide   map[string]bool   `json:"excludeByName"`
	Rename map[string]string `json:"renameByName,omitempty"`
}

// list shows a row for each series and a column for each label.
func list(title, description, expr string, columns tableColumns) *table.PanelBuilder {
	columns.Hide["Time"] = true
	return table.NewPanelBuilder().Title(title).Description(description).Datasource(datasource).Span(8).Height(panelHeight).
		WithTarget(prometheus.NewDataqueryBuilder().RefId("A").Expr(expr).Format(prometheus.PromQueryFormatTable).Instant()).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: columns}).
		Filterable(true)
}

// ranking is a list with the largest value first.
func ranking(title, description, valueTitle, expr string) *table.PanelBuilder {
	columns := tableColumns{Hide: map[string]bool{"uid": true}, Rename: map[string]string{valueColumn: valueTitle}}
	return list(title, description, expr, columns).
		SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(valueTitle).Desc(true)})
}

func verdictColors() []dashboard.DynamicConfigValue {
	colors := dashboard.NewValueMap()
	colors.Options = map[string]dashboard.ValueMappingResult{
		"unsafe":      {Color: new("red")},
		"unknown":     {Color: new("orange")},
		"ineffective": {Color: new("blue")},
		"leaky":       {Color: new("yellow")},
		"safe":        {Color: new("green")},
	}
	return []dashboard.DynamicConfigValue{
		{Id: "mappings", Value: []dashboard.ValueMapping{{ValueMap: colors}}},
		{Id: "custom.cellOptions", Value: common.NewTableColorTextCellOptions()},
	}
}
