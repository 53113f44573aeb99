package catalog

import (
	"context"

	"github.com/timeloom/timeloom/timef"
)

func (c *Catalog) loadParquetTables(context.Context) error {
	return timef.Errorf(timef.ErrVersion, "%s: format %s cannot be read yet", c.source.Name, c.source.Manifest.Format)
}
