"""Result objects in, charts out. The pages and the report draw the same ones."""
