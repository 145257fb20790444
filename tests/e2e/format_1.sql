-- A target as release 0.1.0 (commit 4b68dd0) left it when it was killed. test_upgrade.py has the source.
CREATE TABLE `_ctsync_entities` (
  `pipeline` varchar(64) NOT NULL,
  `entity` varchar(520) NOT NULL,
  `target_table` varchar(64) DEFAULT NULL,
  `version` bigint(20) NOT NULL DEFAULT -1,
  `follows` tinyint(4) NOT NULL DEFAULT 0,
  `current_at` bigint(20) NOT NULL DEFAULT 0,
  `inserts` bigint(20) NOT NULL DEFAULT 0,
  `updates` bigint(20) NOT NULL DEFAULT 0,
  `deletes` bigint(20) NOT NULL DEFAULT 0,
  `applied_at` bigint(20) NOT NULL DEFAULT 0,
  `copied_rows` bigint(20) NOT NULL DEFAULT 0,
  `copied_to` blob DEFAULT NULL,
  `details` longtext DEFAULT NULL,
  PRIMARY KEY (`pipeline`,`entity`),
  UNIQUE KEY `target_table` (`target_table`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `_ctsync_entities` VALUES
('shop', 'dbo.active', 'active', 1, 1, 1798792632, 0, 1, 0, 1798792632, 0, NULL, '{"held":false,"start":null,"error":null,"halted":false,"object_id":245575913,"begin_version":0,"history":"6A564D47-2F69-4723-9114-BCBB829EDFD1","witness":"AjE=","modified":852107830986,"filled_partitions":1,"stamp":"edbf5d5081c135a17aa2892e04244e75","layout":{"target":"active","object_id":245575913,"filter":null,"soft_delete":null,"fold":1,"key":[{"column":"id","id":1,"source":"int"}],"fields":[{"column":"id","id":1,"source":"int","name":"id","part":"","type":"INT","lossy":false,"aside":"id__old"},{"column":"v","id":2,"source":"int","name":"v","part":"","type":"INT","lossy":false,"aside":"v__old"}],"excluded":{}},"work":"none","merging":false,"refilling":false,"consented":true,"partial":false,"leftovers":0,"doubt":"none"}'),
('shop', 'dbo.copying', 'copying', 1, 0, 1798792632, 0, 0, 0, 0, 10, 0x033130, '{"held":false,"start":null,"error":null,"halted":false,"object_id":245576198,"begin_version":1,"history":"6A564D47-2F69-4723-9114-BCBB829EDFD1","witness":"AjE=","modified":852107832673,"filled_partitions":1,"stamp":"d85c11a82e071d8e716561588b871738","layout":{"target":"copying","object_id":245576198,"filter":null,"soft_delete":null,"fold":1,"key":[{"column":"id","id":1,"source":"int"}],"fields":[{"column":"id","id":1,"source":"int","name":"id","part":"","type":"INT","lossy":false,"aside":"id__old"},{"column":"v","id":2,"source":"int","name":"v","part":"","type":"INT","lossy":false,"aside":"v__old"}],"excluded":{}},"work":"copy","merging":false,"refilling":false,"consented":true,"partial":false,"leftovers":0,"doubt":"none"}'),
('shop', 'dbo.held', 'held', 1, 0, 1798792632, 0, 0, 0, 0, 0, NULL, '{"held":true,"start":null,"error":null,"halted":false,"object_id":245576027,"begin_version":0,"history":"6A564D47-2F69-4723-9114-BCBB829EDFD1","witness":null,"modified":852107830993,"filled_partitions":1,"stamp":"25cc64d5824f4528531c9a20c5baa4c3","layout":{"target":"held","object_id":245576027,"filter":null,"soft_delete":null,"fold":1,"key":[{"column":"id","id":1,"source":"int"}],"fields":[{"column":"id","id":1,"source":"int","name":"id","part":"","type":"INT","lossy":false,"aside":"id__old"},{"column":"v","id":2,"source":"int","name":"v","part":"","type":"INT","lossy":false,"aside":"v__old"}],"excluded":{}},"work":"none","merging":false,"refilling":false,"consented":true,"partial":false,"leftovers":0,"doubt":"none"}'),
('shop', 'dbo.keyless', 'keyless', -1, 0, 0, 0, 0, 0, 0, 0, NULL, '{"held":false,"start":null,"error":null,"halted":false,"object_id":245576141,"begin_version":-1,"history":"6A564D47-2F69-4723-9114-BCBB829EDFD1","witness":null,"modified":852107830990,"filled_partitions":0,"stamp":"fe6f6d47b0da3ab8bf654773c0297047","layout":{"target":"keyless","object_id":245576141,"filter":null,"soft_delete":null,"fold":1,"key":[{"column":"id","id":1,"source":"int"}],"fields":[{"column":"id","id":1,"source":"int","name":"id","part":"","type":"INT","lossy":false,"aside":"id__old"},{"column":"v","id":2,"source":"int","name":"v","part":"","type":"INT","lossy":false,"aside":"v__old"}],"excluded":{}},"work":"none","merging":false,"refilling":false,"consented":true,"partial":false,"leftovers":0,"doubt":"none"}');
CREATE TABLE `_ctsync_pipelines` (
  `pipeline` varchar(64) NOT NULL,
  `format` int(11) NOT NULL,
  `epoch` bigint(20) NOT NULL,
  PRIMARY KEY (`pipeline`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `_ctsync_pipelines` VALUES ('shop', 1, 3);
CREATE TABLE `_ctsync_versions` (
  `pipeline` varchar(64) NOT NULL,
  `version` bigint(20) NOT NULL,
  `current_at` bigint(20) NOT NULL,
  PRIMARY KEY (`pipeline`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `_ctsync_versions` VALUES ('shop', 1, 1798792632);
CREATE TABLE `_ctsync_wishes` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `pipeline` varchar(64) NOT NULL,
  `command` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `_ctsync_wishes` VALUES (2, 'shop', '{"command":"pause","entities":["dbo.keyless"]}');
CREATE TABLE `active` (
  `id` int(11) NOT NULL,
  `v` int(11) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC COMMENT='ctsync f2d3bc9f';
INSERT INTO `active` VALUES (1, 1), (2, 0), (3, 0), (4, 0), (5, 0);
CREATE TABLE `copying` (
  `id` int(11) NOT NULL,
  `v` int(11) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC COMMENT='ctsync ec396727';
INSERT INTO `copying` VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (6, 0), (7, 0), (8, 0), (9, 0), (10, 0);
CREATE TABLE `held` (
  `id` int(11) NOT NULL,
  `v` int(11) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC COMMENT='ctsync 3ec09a60';
INSERT INTO `held` VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0);
CREATE TABLE `keyless` (
  `id` int(11) NOT NULL,
  `v` int(11) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC COMMENT='ctsync cd9bd952';
INSERT INTO `keyless` VALUES (1, 0), (2, 0);
