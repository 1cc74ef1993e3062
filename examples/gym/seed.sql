INSERT INTO riders VALUES (1, 'Ines Okafor'), (2, 'Tomas Lindqvist'), (3, 'Mirela Duarte');
INSERT INTO bikes VALUES (1, 'Market', 'ready'), (2, 'Market', 'ready'), (3, 'Harbour', 'repair');
INSERT INTO hires VALUES (1, 1, 2, '2026-02-20', 'basic');
